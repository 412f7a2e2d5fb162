// Playwright MCP loads this for each tab. It does what the server's tools cannot: reads the page, says what a control
// is and whether the page is busy, and acts on the very element that was judged.
// It calls Sidekick and listens on no port, so no page can reach it.
const fs = require("node:fs");
const net = require("node:net");
const readline = require("node:readline");
const keyboard = require("../actions/keyboard.cjs");
const pointer = require("../actions/pointer.cjs");
const { endpointOf } = require("../guard/answers.cjs");
const { guardMethods } = require("../guard/methods.cjs");
const { findIn, placesOfRefs, readPage } = require("../reading/frames.cjs");
const { originAsking, watchForSignIn } = require("./http_sign_in.cjs");
const live = require("./live.cjs");
const { coveredScreenshot, maskControl, scrub, textsToCover } = require("./secrets.cjs");
const { Tabs, controlAt, inPage } = require("./tabs.cjs");

let tabs;
let actedIn; // the frame of the last action's control
let aimed; // that control, and the place that its target named
let inspected; // the last control that was judged in this step, with its selector
let lastGesture; // of this step

const find = (selector) => findIn(tabs.current.page, selector);

async function placeOf(selector, target) {
  target ??= await find(selector);
  if (!target) throw new Error("The selector does not match any elements.");
  return pointer.placeOf(target, selector);
}

async function describe(element, click) {
  const control = await element.evaluate((target, click) => {
    const sidekick = window[Symbol.for("sidekick")];
    if (target.matches("html, body") && !target.isContentEditable) return { role: "page" };
    return sidekick.describe(click ? sidekick.clicked(target) : sidekick.fieldOf(target));
  }, click);
  return scrub({ ...maskControl({ fields: [], ...control }), url: tabs.current.page.url() });
}

function overview() {
  const { id, page, loadedAt, title, status, dialog, chooser } = tabs.current;
  return {
    tab: id,
    loaded_at: loadedAt,
    url: page.url(),
    title,
    status,
    destination: tabs.destination,
    tabs: tabs.all.map((tab) => ({ id: tab.id, title: tab.title || tab.page.url() })),
    dialog: dialog && { type: dialog.type(), message: dialog.message().slice(0, 2000) },
    asks_sign_in: originAsking(page),
    choosing_file: Boolean(chooser),
    signed_in: [...tabs.signIns.origins],
    asks_password: Boolean(tabs.current.asksPassword),
    is_live: tabs.isLive(),
    held: tabs.holding.listed().map(endpointOf),
    held_at: tabs.holding.held[0]?.place ?? "",
  };
}

// The viewer that Chromium shows for a PDF has no text to read. A link saves only what is on its own site.
async function save(page, frame, address) {
  const started = page.waitForEvent("download", { timeout: 5000 }).catch(() => null);
  await frame.evaluate((href) => Object.assign(document.createElement("a"), { href, download: "" }).click(), address);
  if (await started) await tabs.settle();
}

async function readTree(tab) {
  const tree = await readPage(tab.page);
  tab.title = scrub(tree.title).slice(0, 200);
  if (tree.contentType === "application/pdf" && tab.savedAt !== tab.loadedAt) {
    tab.savedAt = tab.loadedAt;
    await save(tab.page, tab.page.mainFrame(), tab.page.url());
  }
  return tree;
}

// What can be done to the control that was aimed at.
const GESTURES = {
  click: (_, how) => pointer.click(aimed.place, how),
  async drag({ page }, { stops }) {
    const places = [];
    for (const selector of stops) places.push(await placeOf(selector));
    return pointer.drag(page, aimed.place, places);
  },
  type: (tab, what) => keyboard.type(tab, aimed.element, what),
  choose: (_, { values }) => aimed.element.selectOption(values.map((value) => ({ value })), { timeout: 5000 }),
  async press({ page }, { key, times = 1 }) {
    for (let done = 0; done < times; done++) await page.keyboard.press(key);
  },
  copy: ({ page }) => keyboard.copy(page),
  paste: ({ page }, { text }) => keyboard.paste(page, text),
  async save({ page }) {
    const frame = await aimed.element.contentFrame();
    const address = frame?.url().startsWith("http") ? frame.url() : await aimed.element.evaluate((same) => same.src ?? same.data);
    const isOwn = !address.startsWith("http") || new URL(address).origin === new URL(actedIn.url()).origin;
    await (isOwn ? save(page, actedIn, address) : actedIn.evaluate((href) => void open(href, "_blank", "noopener"), address));
  },
};

// Behind a dialog, the action is not over yet.
function endAction() {
  if (tabs.current.dialog) return;
  actedIn = inspected = lastGesture = null;
  tabs.holding.end();
}

const METHODS = {
  async begin({ abandon }) {
    const idleSince = tabs.since;
    await tabs.context.cookies("http://localhost"); // only a browser that is not frozen answers
    if (abandon) await tabs.abandonNavigation();
    await live.restoreSize(tabs.current);
    // A page that is on its way, as after a login by hand, is waited for like the worker's own.
    const navigation = abandon ? null : tabs.navigation();
    tabs.since = navigation?.at ?? Date.now();
    endAction(); // an action that failed or was stopped never got to its look
    if (tabs.signIns.isUnderWay || tabs.holding.pressedAt > idleSince) await tabs.lookForLogin(); // the user may have signed in
    return scrub({ ...overview(), navigating: Boolean(navigation) });
  },

  async inspect({ selector, click }) {
    const element = await find(selector);
    inspected = { selector, element };
    return element && describe(element, click);
  },

  // `watch` says what to hold back.
  async aim({ selector, click, watch, focus }) {
    const judged = click && inspected?.selector === selector ? inspected.element : await find(selector);
    inspected = null;
    // Typing may have replaced the field, and a key goes to whatever has the keyboard.
    const place = await placeOf(selector, judged ?? (focus && !click ? await find("") : null));
    const [frame, element] = await Promise.all([place.element.ownerFrame(), controlAt(place.element, click), click && !focus && pointer.refuseIfBlocked(place)]);
    [actedIn, aimed] = [frame, { place, element }];
    if (focus) await element.focus();
    tabs.holding.aim(element, tabs.current, watch);
  },

  async act({ gesture, ...details }) {
    lastGesture = gesture;
    return scrub((await tabs.unlessDialog((tab) => GESTURES[gesture](tab, details))) ?? null);
  },

  async hover({ selector }) {
    const place = await placeOf(selector);
    await tabs.unlessDialog(() => pointer.hover(place));
  },

  async leaveDialog() {
    await tabs.leaveDialog();
    return scrub(overview());
  },

  placesOfRefs: () => placesOfRefs(tabs.current.page),

  placesOfWords: async ({ words }) => scrub(await inPage(tabs.current.page.mainFrame(), "placesOfWords", words)),

  destination: () => tabs.destination,

  async settle() {
    await tabs.settle(actedIn);
    await tabs.abandonNavigation();
    return scrub(overview());
  },

  async look() {
    const finished = await tabs.settle(actedIn, lastGesture);
    const unanswered = await tabs.abandonNavigation();
    endAction();
    let tree;
    for (let attempt = 1; tree === undefined; attempt++) {
      // A page may move on, or close, in the middle of being read.
      tree = await tabs.unlessDialog(readTree).catch(async (error) => {
        if (attempt === 3 || error.name === "TimeoutError") throw error;
        await tabs.settle();
      });
    }
    await tabs.lookForLogin();
    const notes = tabs.notes.splice(0);
    return scrub({ ...overview(), tree, finished, unanswered, notes });
  },

  downloads: () => tabs.downloads.splice(0),

  select({ id }) {
    tabs.current = tabs.all.find((tab) => tab.id === id);
  },

  async scroll({ selector, ...how }) {
    return pointer.scroll(tabs.current.page, selector ? await placeOf(selector) : null, how);
  },

  async upload({ paths }) {
    await tabs.current.chooser.setFiles(paths);
    [tabs.current.chooser, lastGesture] = [null, "upload"];
  },

  async inspectChooser() {
    const input = tabs.current.chooser.element(); // in Playwright's own world, which has none of our scripts
    return describe(await (await input.ownerFrame()).evaluateHandle((same) => same, input), false);
  },

  textsToCover: () => textsToCover(tabs.current.page),
  screenshot: ({ blanked }) => coveredScreenshot(tabs.current.page, blanked),

  ...guardMethods(() => tabs, find, overview),
};

async function callSidekick(page) {
  tabs = new Tabs(page, () => socket.destroy());
  await tabs.holding.start(page.context());
  const { SIDEKICK_PORT, SIDEKICK_TOKEN } = process.env;
  const socket = net.connect({ host: "127.0.0.1", port: Number(SIDEKICK_PORT), noDelay: true }).on("error", () => {});
  const send = (message) => socket.write(`${JSON.stringify(message)}\n`);
  socket.write(`${SIDEKICK_TOKEN} ${process.pid}\n`);
  readline.createInterface({ input: socket }).on("error", () => {}).on("line", async (line) => {
    const { id, method, parameters } = JSON.parse(line);
    try {
      send({ id, result: await METHODS[method](parameters) });
    } catch (error) {
      send({ id, error: scrub(String(error.message)), hung: error.name === "TimeoutError" && method === "look" });
    }
  });
  // If Sidekick was killed, nobody else is left to clear the scratch folder.
  const scratch = process.cwd();
  process.on("exit", () => {
    process.chdir("..");
    fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
  });
}

exports.default = async ({ page }) => {
  if (!tabs) await callSidekick(page);
  watchForSignIn(tabs, page);
  // The server would write what a page logs to a file, and refuse every tool while a file chooser is open.
  for (const event of ["console", "pageerror", "download", "filechooser"]) page.removeAllListeners(event);
  // It would also wait five seconds for any request that is held back or is a long poll. `settle` does the waiting.
  const on = page.on.bind(page);
  page.on = (event, listener) => (event === "request" ? page : on(event, listener));
  page.on("download", (download) => tabs.download(download));
  page.on("filechooser", (chooser) => (tabs.all.find((tab) => tab.page === page).chooser = chooser));
};
