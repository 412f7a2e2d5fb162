// Every request and socket message is checked on its way out of the browser, whichever frame or worker sends it, against
// the last action at the origin that sends it. That action's watch never lapses, since an app may save a minute later.
// What is held stays pending: to the page, the network is slow. On approval that very request goes on.
const { createHash } = require("node:crypto");
const fs = require("node:fs");
const { Answers, endpointOf } = require("./answers.cjs");
const { isElsewhere, judge } = require("./requests.cjs");

const AFTERMATH = 2500; // a frame, a worker or a delayed save may send a while after the page has gone quiet
const MOST_REMEMBERED = 2000;
const SIGNALS = fs.readFileSync(require.resolve("./signals.js"), "utf8");

const originOf = (address) => URL.parse(address)?.origin;
const contentOf = ({ method, url, body }) => `${method} ${url} ${body}`;
// What stays the same each time that a page polls: all but counters, times and tokens.
const shapeOf = (request) => createHash("sha1").update(contentOf(request).replace(/(?=[\w-]{16})[\w-]*\d[\w-]*|\d{3,}/g, "0")).digest("hex");
const recordOf = ({ url }) => `${originOf(url)} ${new URL(url).pathname.split("/").at(-1)}`;

function remember(set, item) {
  if (set.size === MOST_REMEMBERED) set.delete(set.values().next().value);
  set.add(item);
}

class Holding {
  // `tell` takes a note for the worker.
  constructor(tell) {
    this.tell = tell;
    // `consent` is "approved" for an action with a card of its own, "granted" in an app that the user allowed, or "".
    this.step = { at: 0, consent: "", requests: 0, stored: new Set(), isRunning: false };
    this.watch = null; // the last action's: what `watch_for` in asking.py says, its consent, tab and control, and when it ended
    this.watches = new Map(); // by origin; null where the page has been left to itself
    this.held = [];
    this.routine = new Set(); // the shapes of what pages send by themselves
    this.sincePress = null; // the shapes sent since the user's own last press on this page
    this.drafts = new Set(); // records that the open page stored, and may tidy away again
    this.sharedWorkers = new Set(); // a page is told that such a script was asked for, but never that it came
    this.idleAt = 0; // when the last step ended
    this.pressedAt = 0;
  }

  async start(context) {
    this.session = await context.browser().newBrowserCDPSession();
    this.answers = new Answers(this.session);
    const isAnswer = (event) => "responseStatusCode" in event || "responseErrorReason" in event;
    this.session.on("Fetch.requestPaused", (event) => (isAnswer(event) ? this.answers.receive(event) : this.check(this.requestOf(event))));
    context.on("console", (message) => this.signalled(message).catch(() => {}));
    context.on("serviceworker", (worker) => this.watchWorker(worker));
    for (const event of ["Target.targetCreated", "Target.targetInfoChanged"]) this.session.on(event, ({ targetInfo }) => this.sharedWorkers.add(targetInfo.url));
    await this.session.send("Target.setDiscoverTargets", { discover: true, filter: [{ type: "shared_worker" }] });
    await this.session.send("Fetch.enable", { patterns: ["Document", "XHR", "Fetch", "Ping"].map((resourceType) => ({ resourceType })) });
  }

  // Playwright tells of a worker only once it runs, by when it may have used a socket. That is left for nested ones.
  watchWorkersOf(session) {
    session.on("Target.attachedToTarget", ({ sessionId }) => {
      const send = (id, method, params) => session.send("Target.sendMessageToTarget", { sessionId, message: JSON.stringify({ id, method, params }) }).catch(() => {});
      send(1, "Runtime.evaluate", { expression: SIGNALS });
      send(2, "Runtime.runIfWaitingForDebugger");
    });
    return session.send("Target.setAutoAttach", { autoAttach: true, waitForDebuggerOnStart: true, flatten: false, filter: [{ type: "worker" }] });
  }

  watchWorker(worker) {
    worker.evaluate(SIGNALS).catch(() => {});
  }

  // A request's `decide` resolves to whether the page was still waiting for it.
  requestOf({ requestId, resourceType, request: { method, url, headers, postDataEntries = [] } }) {
    const body = Buffer.concat(postDataEntries.map((part) => Buffer.from(part.bytes ?? "", "base64"))).toString();
    const decide = (goes, interceptResponse) =>
      this.session.send(...(goes ? ["Fetch.continueRequest", { requestId, interceptResponse }] : ["Fetch.failRequest", { requestId, errorReason: "Aborted" }]));
    return { requestId, type: resourceType, method, url, body, origin: headers.Origin, decide };
  }

  async signalled(message) {
    const [, at, isPress] = /^sidekick: input (\d+) (\w+)$/.exec(message.text()) ?? [];
    // Between actions, input can only be the user's, in the browser's own window.
    if (!this.step.isRunning && at > this.idleAt) this.giveWay(isPress === "true");
    if (!message.text().startsWith("sidekick: socket")) return;
    const signal = message.args()[1];
    const decide = (goes) => signal.evaluate((same, goes) => same.decide(goes), goes).finally(() => signal.dispose());
    this.check({ ...(await signal.evaluate(({ url, origin, body }) => ({ url, origin, body }))), type: "Socket", method: "MESSAGE", decide });
  }

  check(request) {
    Object.assign(request, judge(request));
    if (request.method === "PUT") remember(this.drafts, recordOf(request));
    if (request.method === "DELETE" && this.drafts.has(recordOf(request))) request.deed = "";
    this.step.requests++;
    const verdict = this.verdictOn(request);
    if (verdict === "pass") return this.pass(request);
    if (verdict === "hold") this.held.push(request);
    // No page can be read while it waits for the next one, so a form is stopped, and sent again once it is approved.
    if (verdict === "refuse" || request.type === "Document") this.fail(request);
  }

  verdictOn(request) {
    const { kind, deed, type, origin } = request;
    if (kind === "read") return "pass";
    const watch = this.watches.has(origin) ? this.watches.get(origin) : this.watch;
    const mayBeRoutine = kind !== "change" && type !== "Document";
    const shape = shapeOf(request);
    // After the user's own press, only what comes a second time is the page's doing.
    if (!watch && mayBeRoutine) remember(this.sincePress?.has(shape) === false ? this.sincePress : this.routine, shape);
    request.isRoutine = mayBeRoutine && this.routine.has(shape);
    request.isByHand = !watch && this.sincePress !== null;
    if (!watch || request.isRoutine) return "pass";
    request.place = watch.origins[0];
    if (this.held.some((one) => endpointOf(one) === endpointOf(request))) return "hold";
    if (watch.consent === "approved") return "pass";
    if (deed && !(type === "Document" && watch.formDeeds.includes(deed))) return "hold";
    if (watch.consent === "granted" && !watch.isDoubtful) return "pass";
    if (type === "Document") return watch.sendsForm ? "pass" : "hold";
    const isFresh = !(Date.now() > watch.endedAt + AFTERMATH);
    if ((isFresh ? watch.excused : watch.excusedLater).includes(kind)) return "pass";
    return kind === "report" || (!isFresh && kind !== "change" && (type === "Ping" || isElsewhere(request))) ? "refuse" : "hold";
  }

  pass(request) {
    const isRecorded = !["read", "report"].includes(request.kind) && !request.isRoutine;
    if (isRecorded) this.answers.expect(request);
    return request.decide(true, isRecorded).then(() => true, () => (this.answers.forget(request), false));
  }

  fail(request) {
    request.decide(false).catch(() => {});
  }

  // What a card lists. A live page goes on sending while the user reads, which is news only if it names a deed.
  listed() {
    return this.held.some(({ isListed }) => isListed) ? this.held.filter(({ isListed, deed }) => isListed || deed) : this.held;
  }

  has(request) {
    return this.held.some(({ method, url }) => method === request.method?.() && url === request.url().split("#")[0]);
  }

  // `continues` is for a step that is part of the last action, such as the answer to its dialog.
  beginStep(consent, continues) {
    this.step = { at: Date.now(), consent, requests: 0, stored: new Set(), isRunning: true };
    if (continues && this.watch) Object.assign(this.watch, { consent: consent || this.watch.consent, endedAt: undefined });
  }

  endStep() {
    this.step.isRunning = false;
    this.idleAt = Date.now();
  }

  aim(element, tab, rules) {
    const origins = tab.page.frames().map((frame) => originOf(frame.url())).filter((origin) => origin?.startsWith("http"));
    // An earlier action that nobody allowed may have left a change in the page, which this one does not excuse.
    const earlier = [this.watches.get(origins[0])].find((watch) => watch?.consent === "");
    const excusedLater = rules.excused.filter((kind) => kind !== "change" && (!earlier || earlier.excusedLater.includes(kind)));
    this.watch = { ...rules, excusedLater, consent: this.step.consent, element, tab, origins, stored: earlier?.stored ?? new Set() };
    for (const origin of origins) this.watches.set(origin, this.watch);
  }

  end() {
    if (this.watch) this.watch.endedAt ??= Date.now();
  }

  // `store` is "local_storage" or "indexeddb".
  stored(origin, store) {
    this.watches.get(origin)?.stored.add(store);
    if (origin === this.watch?.origins[0]) this.step.stored.add(store);
  }

  // The user may do by hand what was held back, so that must not be sent as well.
  giveWay(isPress) {
    if (this.held.length && !isPress) return;
    if (isPress) Object.assign(this, { pressedAt: Date.now(), sincePress: new Set() });
    this.drop();
    this.unwatch(this.watch);
  }

  unwatch(watch) {
    for (const [origin, one] of this.watches) if (one === watch) this.watches.set(origin, null);
    if (this.watch === watch) this.watch = null;
  }

  // Resolves to "sent", to "form" if the action has to be done again, or to "" if the page had stopped waiting.
  async release(consent) {
    const { place } = this.held[0] ?? {};
    const requests = this.held.filter((one) => one.place === place);
    this.held = this.held.filter((one) => one.place !== place);
    const watch = this.watches.get(place) ?? {};
    const before = { ...watch };
    Object.assign(watch, { consent, isDoubtful: false, endedAt: watch === this.watch ? undefined : watch.endedAt });
    this.step.isRunning = true;
    const sent = new Set();
    const isRedone = requests.some(({ type }) => type === "Document");
    for (const request of requests.filter(({ type }) => type !== "Document")) {
      // Of a request and its retries, only one goes.
      if (isRedone || (request.type !== "Socket" && sent.has(contentOf(request)))) this.fail(request);
      else if (await this.pass(request)) sent.add(contentOf(request));
    }
    if (isRedone) return "form";
    if (!sent.size && consent === "approved") Object.assign(watch, before);
    return sent.size ? "sent" : "";
  }

  // Returns whether there was anything to drop.
  drop() {
    const requests = this.held.splice(0);
    requests.forEach((request) => this.fail(request));
    return requests.length > 0;
  }

  // What the next page sends as it loads is its own doing, unless a change that nobody allowed may be in its storage.
  leave(tab, origin) {
    this.drafts.clear();
    this.sincePress = null;
    if (!this.watches.has(origin)) this.watches.set(origin, null);
    const { watch } = this;
    if (watch?.tab !== tab) return;
    const wasHeld = this.drop();
    if (wasHeld) this.tell("A request was held back, and the page went on without it. If it was needed, redo that action, and say what it does.");
    const isUnexplained = watch.consent === "" && !watch.isInApp && !watch.excusedLater.includes("unknown");
    if (watch.stored.size && (wasHeld || isUnexplained)) watch.endedAt = 0;
    else this.unwatch(watch);
  }
}

module.exports = { Holding, originOf };
