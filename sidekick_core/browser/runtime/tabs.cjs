// The open tabs and what is going on in them: dialogs, requests and downloads.
const fs = require("node:fs");
const { Holding, originOf } = require("../guard/holding.cjs");
const { isElsewhere } = require("../guard/requests.cjs");
const { SignIns } = require("./sign_ins.cjs");

const AWAITED = ["document", "xhr", "fetch", "script", "stylesheet"];
const REQUEST_PATIENCE = 5000; // longer, and it is a long poll
const NAVIGATION_PATIENCE = 40000;
const DOWNLOAD_PATIENCE = 20000;
const FOLLOW_UP = 3000; // work that begins later than this is not the action's doing
const MOVEMENT = 500;
const RESPONSE = 400; // an app may first read a file or its own database, which nothing here can see
const DOWNLOADS = "downloads"; // in the scratch folder
const LARGEST_FILE = Number(process.env.SIDEKICK_LARGEST_FILE);

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
// A frame that is loading, hung or showing a dialog never answers.
const within = (ms, promise, otherwise) => Promise.race([promise.catch(() => otherwise), sleep(ms).then(() => otherwise)]);
const inPage = (frame, method, argument) =>
  frame.evaluate(([name, value]) => window[Symbol.for("sidekick")][name](value), [method, argument]);
const onElement = (element, method, argument) =>
  element.evaluate((same, [name, value]) => window[Symbol.for("sidekick")][name](same, value), [method, argument]);
const controlAt = (target, click) => target.evaluateHandle((same, click) => window[Symbol.for("sidekick")][click ? "clicked" : "fieldOf"](same), click);
const loadedFrames = (page) => page.frames().filter((frame) => frame.url());
const unfinishedSizes = () =>
  fs.globSync(`${DOWNLOADS}/*.crdownload`).map((path) => fs.statSync(path, { throwIfNoEntry: false })?.size);

class Tabs {
  constructor(first, onAllClosed) {
    this.context = first.context();
    this.onAllClosed = onAllClosed;
    this.all = [];
    this.opened = 0;
    this.work = new Map(); // anything under way, to when it began and how long it is worth waiting for
    this.downloads = [];
    this.oversized = new Set(); // addresses that announced more than can be kept
    this.notes = [];
    this.since = 0;
    this.destination = ""; // the origin that a tab last set out for, after any redirect
    this.holding = new Holding((note) => this.notes.push(note));
    this.signIns = new SignIns(this.context);
    this.context.on("request", (request) => this.requested(request));
    this.context.on("response", (response) => this.answered(response));
    this.context.on("requestfinished", (request) => this.work.delete(request));
    this.context.on("requestfailed", (request) => this.failed(request));
    this.context.on("page", (page) => this.add(page));
    this.add(first);
  }

  add(page) {
    const tab = { id: ++this.opened, page, title: "", status: 200, loadedAt: 0, dialog: null, dialogs: 0, chooser: null, keepsSocket: false };
    this.all.push(tab);
    if (this.current) this.notes.push("A new tab opened.");
    this.current = tab;
    this.work.delete("new tab");
    page.on("close", () => this.remove(tab));
    page.on("crash", () => page.close().catch(() => {}));
    page.on("dialog", (dialog) => Object.assign(tab, { dialog, dialogs: tab.dialogs + 1 }));
    page.on("dialogclosed", (dialog) => tab.dialog === dialog && (tab.dialog = null));
    page.on("domcontentloaded", () => {
      Object.assign(tab, { loadedAt: Date.now(), chooser: null });
      this.work.delete("error page");
    });
    page.on("response", (response) => this.isNavigation(response.request(), page) && (tab.status = response.status()));
    page.on("worker", (worker) => this.holding.watchWorker(worker));
    page.on("websocket", (socket) => {
      tab.keepsSocket ||= !isElsewhere({ url: socket.url(), origin: page.url() });
      socket.on("framesent", () => this.start(socket, 1500));
      for (const event of ["framereceived", "close"]) socket.on(event, () => this.work.delete(socket));
    });
    tab.session = this.context.newCDPSession(page).then(async (session) => {
      session.on("Page.windowOpen", () => this.start("new tab", REQUEST_PATIENCE));
      session.on("Page.frameNavigated", ({ frame }) => frame.parentId || this.arrived(tab, session, originOf(frame.url)));
      for (const event of ["Added", "Updated", "Removed"]) {
        session.on(`DOMStorage.domStorageItem${event}`, ({ storageId }) => storageId.isLocalStorage && this.holding.stored(originOf(page.url()), "local_storage"));
      }
      session.on("Storage.indexedDBContentUpdated", ({ origin }) => this.holding.stored(originOf(origin), "indexeddb"));
      await Promise.all([session.send("Page.enable"), session.send("DOMStorage.enable"), this.holding.watchWorkersOf(session)]);
      return session;
    });
    tab.session.catch(() => {});
  }

  arrived(tab, session, origin) {
    Object.assign(tab, { keepsSocket: false, asksPassword: false });
    this.holding.leave(tab, origin);
    if (origin?.startsWith("http")) session.send("Storage.trackIndexedDBForOrigin", { origin }).catch(() => {});
  }

  // A shared worker may keep a socket, out of sight of the page.
  isLive() {
    const { keepsSocket, page } = this.current;
    return keepsSocket || [...this.holding.sharedWorkers].some((address) => originOf(address) === originOf(page.url()));
  }

  // A page may hold a change in its memory or its storage, and send it at any time. Returns whether storage was cleared.
  async discard() {
    const { holding } = this;
    const watches = new Map(holding.held.map(({ place }) => [place, holding.watches.get(place)]));
    const notes = this.notes.length;
    holding.step.isRunning = true;
    await this.context.newPage();
    await Promise.all(this.all.filter(({ page }) => watches.has(originOf(page.url()))).map(({ page }) => page.close()));
    for (const [origin, watch] of watches) {
      const storageTypes = ["service_workers", "cache_storage", "file_systems", ...(watch?.stored ?? [])].join();
      await (await this.current.session).send("Storage.clearDataForOrigin", { origin, storageTypes });
    }
    holding.drop();
    for (const watch of watches.values()) holding.unwatch(watch);
    this.notes.length = notes;
    return [...watches.values()].some((watch) => watch?.stored.size > 0);
  }

  remove(tab) {
    this.all = this.all.filter((other) => other !== tab);
    if (!this.all.length) return this.onAllClosed();
    if (this.current !== tab) return;
    this.current = this.all.at(-1);
    this.notes.push("The tab closed, so this is another one.");
  }

  async lookForLogin() {
    const { page, dialog } = this.current;
    const signs = !dialog && !this.navigation() && (await within(3000, inPage(page.mainFrame(), "signsOfLogin")));
    if (!signs) return;
    this.signIns.saw(page.url(), signs);
    this.current.asksPassword = signs.asksPassword && !signs.offersSignOut;
  }

  isNavigation(request, page) {
    try {
      return request.isNavigationRequest() && request.frame() === page.mainFrame();
    } catch {
      return false; // the first request of a new tab has no frame yet
    }
  }

  opensPage(request) {
    if (!request.isNavigationRequest()) return false;
    try {
      return !request.frame().parentFrame();
    } catch {
      return true; // a new tab
    }
  }

  start(what, patience) {
    this.work.set(what, { at: Date.now(), patience });
  }

  requested(request) {
    if (this.opensPage(request)) this.destination = new URL(request.url()).origin;
    if (this.isNavigation(request, this.current.page)) this.start(request, NAVIGATION_PATIENCE);
    else if (AWAITED.includes(request.resourceType())) this.start(request, REQUEST_PATIENCE);
  }

  answered(response) {
    const { "content-length": size, "content-type": type = "" } = response.headers();
    if (size > LARGEST_FILE) this.oversized.add(response.url());
    if (type.startsWith("text/event-stream")) this.work.delete(response.request()); // it is meant never to end
  }

  // Chromium's error page comes a moment later, and would cut short a navigation begun in between.
  failed(request) {
    if (this.opensPage(request)) this.destination = new URL(request.url()).origin;
    const isShown = this.isNavigation(request, this.current.page) && !request.failure()?.errorText.includes("ABORTED");
    if (isShown) this.start("error page", FOLLOW_UP);
    this.work.delete(request);
  }

  async download(download) {
    const name = download.suggestedFilename();
    this.work.delete("new tab");
    this.start(download, DOWNLOAD_PATIENCE);
    // A site may give no size, or a false one, so what has come is watched too.
    let isTooLarge = false;
    const check = () => {
      isTooLarge ||= this.oversized.has(download.url()) || unfinishedSizes().some((size) => size > LARGEST_FILE);
      if (isTooLarge) download.cancel().catch(() => {});
    };
    const watch = setInterval(check, 25);
    try {
      this.downloads.push({ name, url: download.url(), path: await download.path() });
    } catch {
      const why = isTooLarge ? `was stopped: it is over the limit of ${LARGEST_FILE / 2 ** 20} MB a file` : "failed";
      this.notes.push(`The download of ${name} ${why}.`);
    }
    clearInterval(watch);
    this.work.delete(download);
  }

  // Waits while the page works on what was done since `since`. Returns whether it finished.
  // A click has itself waited for any page that it leads to, so outside an app one calm frame will do after it.
  async settle(actedIn, gesture) {
    const began = Date.now();
    const isInApp = this.holding.step.consent !== "";
    const respondsBy = began + (isInApp && ["click", "press", "upload"].includes(gesture) ? RESPONSE : 0);
    let busyAt = began;
    for (let calm = 0, enough = 3; calm < enough; ) {
      const { page, dialog, loadedAt, chooser } = this.current;
      if (dialog) return true;
      const cutoff = Math.min(Math.max(began, loadedAt), began + NAVIGATION_PATIENCE) + FOLLOW_UP;
      const frames = [...new Set([page.mainFrame(), actedIn ?? page.mainFrame()])].filter((frame) => !frame.isDetached());
      const states = await Promise.all(frames.map((frame) => within(250, inPage(frame, "activity", this.since), { waiting: true })));
      const now = Date.now();
      const hasResponded = Boolean(chooser) || states.some((state) => state.hasResponded);
      const working = this.underWay().some(({ at, patience }) => at < cutoff && now < at + patience);
      if (working || (now < cutoff && states.some((state) => state.waiting))) busyAt = now;
      const isBusy = busyAt === now || (!hasResponded && now < respondsBy);
      calm = isBusy || (now < busyAt + MOVEMENT && states.some((state) => state.moving)) ? 0 : calm + 1;
      enough = gesture === "click" && hasResponded && !isInApp && busyAt === began ? 1 : 3;
      if (isBusy) await sleep(10);
    }
    return !this.underWay().some(({ at, patience }) => Date.now() >= at + patience && patience >= REQUEST_PATIENCE);
  }

  underWay() {
    const isAwaited = (what) => !this.holding.has(what) && !this.holding.sharedWorkers.has(what.url?.());
    return [...this.work].filter(([what, { at }]) => at >= this.since && isAwaited(what)).map(([, work]) => work);
  }

  // Lets the held requests go, and waits for them as if they had just been made.
  release(consent) {
    for (const what of this.work.keys()) if (this.holding.has(what)) this.start(what, REQUEST_PATIENCE);
    return this.holding.release(consent);
  }

  // While a navigation waits for its answer, the page can be neither read nor used.
  navigation() {
    const isPending = ([request, { patience }]) =>
      patience === NAVIGATION_PATIENCE && !request.existingResponse() && this.isNavigation(request, this.current.page);
    return [...this.work].find(isPending)?.[1];
  }

  async abandonNavigation() {
    if (!this.navigation()) return false;
    await (await this.current.session).send("Page.stopLoading");
    return true;
  }

  // Says no to the open dialog. A page that only shows the next one cannot navigate, so its tab is replaced.
  async leaveDialog() {
    const tab = this.current;
    const { dialogs } = tab;
    await tab.dialog?.dismiss().catch(() => {});
    await Promise.all([sleep(200), this.unlessDialog(({ page }) => within(3000, page.evaluate("0")))]);
    if (tab.dialogs === dialogs) return;
    const notes = this.notes.length;
    await this.context.newPage();
    await tab.page.close();
    this.notes.splice(notes, Infinity, "The page kept opening dialogs, so its tab was closed.");
  }

  // Whatever opens a dialog ends only when the dialog does.
  async unlessDialog(work) {
    const tab = this.current;
    let interrupt;
    const opened = new Promise((resolve) => tab.page.on("dialog", (interrupt = () => resolve(null))));
    try {
      return tab.dialog ? null : await Promise.race([work(tab), opened]);
    } finally {
      tab.page.off("dialog", interrupt);
    }
  }
}

module.exports = { Tabs, controlAt, inPage, loadedFrames, onElement, sleep, within };
