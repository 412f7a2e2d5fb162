// Playwright MCP loads this for each tab. It answers what the server's tools cannot: what a control is, whether the
// page is busy, and what is on the screen. It calls Sidekick and listens on no port, so no page can reach it.
const fs = require("node:fs");
const net = require("node:net");
const readline = require("node:readline");
const { endpointOf } = require("../guard/holding.cjs");
const { guardMethods } = require("../guard/methods.cjs");
const live = require("./live.cjs");
const { maskControl, maskTree, maskedScreenshot, scrub } = require("./secrets.cjs");
const { Tabs, inPage, loadedFrames, sleep, within } = require("./tabs.cjs");

let tabs;
let actedIn; // the frame of the last action's control

// The element that a selector names, or with none the one that has the keyboard.
async function find(selector) {
  const { page } = tabs.current;
  if (selector) {
    const found = await page.locator(selector).elementHandles().catch(() => []);
    return found.length === 1 ? found[0] : null;
  }
  for (let frame = page.mainFrame(); ; ) {
    const element = await frame.evaluateHandle(() => window[Symbol.for("sidekick")].focused());
    frame = await element.contentFrame();
    if (!frame) return element;
  }
}

async function describe(element, click, texts) {
  const control = await element.evaluate((target, [click, texts]) => {
    const sidekick = window[Symbol.for("sidekick")];
    if (target.matches("html, body") && !target.isContentEditable) return { role: "page" };
    const element = click ? sidekick.clicked(target) : (target.control ?? target);
    return { ...sidekick.describe(element), texts: texts ? sidekick.textsAround(element) : [] };
  }, [click, texts]);
  const { page } = tabs.current;
  // A payment frame's total stands in the page around it.
  if (texts && (await element.ownerFrame()) !== page.mainFrame()) control.texts?.push(await page.innerText("body"));
  return scrub({ ...maskControl({ fields: [], ...control }), url: page.url() });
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
    choosing_file: Boolean(chooser),
    held: tabs.holding.held.map(endpointOf),
  };
}

// The viewer that Chromium shows for a PDF has no text to read.
async function savePdf(tab) {
  if (tab.savedAt === tab.loadedAt) return;
  tab.savedAt = tab.loadedAt;
  const started = tab.page.waitForEvent("download", { timeout: 5000 }).catch(() => null);
  await tab.page.evaluate(() => Object.assign(document.createElement("a"), { href: location.href, download: "" }).click());
  if (await started) await tabs.settle();
}

// Playwright waits for a frame that has not loaded, and a lazy one never does. It passes over a hidden one.
async function snapshot(page) {
  const exclude = async (frame) =>
    (await frame.frameElement()).evaluateHandle((owner) => owner.animate({ visibility: ["hidden", "hidden"] }, 20000));
  const unloaded = page.frames().filter((frame) => !frame.url());
  const exclusions = await Promise.all(unloaded.map((frame) => within(2000, exclude(frame))));
  try {
    return await page.ariaSnapshotJSON({ mode: "ai", timeout: 20000 });
  } finally {
    await Promise.all(exclusions.filter(Boolean).map((one) => within(2000, one.evaluate((effect) => effect.cancel()))));
  }
}

// A file input reads as a plain button, with no sign of what was chosen.
async function markFileInputs(page, tree) {
  const nodesOf = (node) => [node, ...(node.children ?? []).flatMap(nodesOf)];
  const found = await Promise.all(loadedFrames(page).map((frame) => within(1000, inPage(frame, "fileLabels"), [])));
  const labels = found.flat();
  const mayBeOne = ({ role, ref, name = "" }) => role === "button" && ref && labels.some((label) => name.includes(label));
  const chosen = (input) => (input.type === "file" ? [...input.files].map((file) => file.name).join(", ") : null);
  const mark = async (node) => {
    const text = await within(1000, page.getByRef(node.ref).evaluate(chosen), null);
    if (text !== null) Object.assign(node, { role: "file input", text, children: undefined });
  };
  await Promise.all(nodesOf(tree).filter(mayBeOne).map(mark));
}

async function readTree(tab) {
  await Promise.all(loadedFrames(tab.page).map((frame) => within(1000, inPage(frame, "giveRoles"))));
  const children = await snapshot(tab.page);
  const [baseURI, type, title] = await tab.page.evaluate(() => [document.baseURI, document.contentType, document.title]);
  const tree = { role: "generic", children, baseURI };
  await Promise.all([maskTree(tab.page, tree), markFileInputs(tab.page, tree)]);
  tab.title = String(title).slice(0, 200);
  if (type === "application/pdf") await savePdf(tab);
  return tree;
}

// A click may take long on a busy machine, but one that cannot land should not be tried for as long.
async function refuseIfBlocked(target) {
  const isClear = await target.evaluate((same) => {
    const { x, y, width, height } = same.getBoundingClientRect();
    const top = same.getRootNode().elementFromPoint(x + width / 2, y + height / 2);
    return same.contains(top) && !same.closest(":disabled, [aria-disabled=true]");
  });
  if (isClear) return;
  await target.click({ trial: true, timeout: 2000 }).catch((error) => {
    if (/intercepts pointer events|element is not (enabled|visible)/.test(error.message)) throw error;
  });
}

// Behind a dialog, the action is not over yet.
async function endAction() {
  if (tabs.current.dialog) return;
  actedIn = null;
  tabs.holding.end();
  await within(5000, Promise.resolve(tabs.holding.marking));
}

const METHODS = {
  async begin({ abandon }) {
    await tabs.context.cookies("http://localhost"); // only a browser that is not frozen answers
    if (abandon) await tabs.abandonNavigation();
    await live.restoreSize(tabs.current);
    // A page that is on its way, as after a login by hand, is waited for like the worker's own.
    const navigation = abandon ? null : tabs.navigation();
    tabs.since = navigation?.at ?? Date.now();
    await endAction(); // an action that failed or was stopped never got to its look
    return scrub({ ...overview(), navigating: Boolean(navigation) });
  },

  async inspect({ selector, click, texts }) {
    const element = await find(selector);
    return element && describe(element, click, texts);
  },

  // `watch` says what to hold back.
  async aim({ selector, click, watch, focus }) {
    // Typing may have replaced the field, and a key goes to whatever has the keyboard.
    const target = (await find(selector)) ?? (focus && !click ? await find("") : null);
    if (!target) throw new Error("The selector does not match any elements.");
    actedIn = await target.ownerFrame();
    const element = click ? await target.evaluateHandle((same) => window[Symbol.for("sidekick")].clicked(same)) : target;
    if (focus) await element.focus();
    else if (click) await refuseIfBlocked(target);
    await tabs.holding.aim(element, tabs.current, watch);
  },

  destination: () => tabs.destination,

  async settle() {
    await tabs.settle(actedIn);
    await tabs.abandonNavigation();
    return scrub(overview());
  },

  async look() {
    const finished = await tabs.settle(actedIn);
    const unanswered = await tabs.abandonNavigation();
    await endAction();
    let tree;
    for (let attempt = 1; tree === undefined; attempt++) {
      // A page may move on, or close, in the middle of being read.
      tree = await tabs.unlessDialog(readTree).catch(async (error) => {
        if (attempt === 3 || error.name === "TimeoutError") throw error;
        await tabs.settle();
      });
    }
    const notes = tabs.notes.splice(0);
    return scrub({ ...overview(), tree, finished, unanswered, notes });
  },

  downloads: () => tabs.downloads.splice(0),

  select({ id }) {
    tabs.current = tabs.all.find((tab) => tab.id === id);
  },

  async scroll({ selector, up }) {
    const element = selector ? await find(selector) : await tabs.current.page.locator(":root").elementHandle();
    await element.evaluate((target, up) => {
      const { findAll, parent } = window[Symbol.for("sidekick")];
      const scrolls = (box) => box.scrollHeight > box.clientHeight + 1 && /auto|scroll/.test(getComputedStyle(box).overflowY);
      const isRoot = target === document.documentElement;
      while (!isRoot && target && !scrolls(target)) target = parent(target);
      const area = (box) => box.clientWidth * box.clientHeight;
      const largest = isRoot && findAll(document, "*").filter(scrolls).sort((a, b) => area(b) - area(a))[0];
      for (const box of isRoot || !target ? [document.scrollingElement, largest] : [target]) {
        if (!box) continue;
        // A list that draws only the rows in view leaves its end empty, and must be read a screen at a time.
        const rows = [...box.querySelectorAll(":not(:has(*))")].map((row) => row.getBoundingClientRect().bottom);
        const top = box === document.scrollingElement ? 0 : box.getBoundingClientRect().top;
        const drawn = rows.reduce((a, b) => Math.max(a, b), 0) - top;
        box.scrollBy({ top: up ? -box.clientHeight : Math.max(drawn - 40, box.clientHeight - 40), behavior: "instant" });
      }
    }, up);
    await sleep(50); // scroll events and intersection observers run with the next frame
  },

  async upload({ paths }) {
    tabs.holding.allow();
    await tabs.current.chooser.setFiles(paths);
    tabs.current.chooser = null;
  },

  async inspectChooser() {
    const input = tabs.current.chooser.element(); // in Playwright's own world, which has none of our scripts
    return describe(await (await input.ownerFrame()).evaluateHandle((same) => same, input), false, true);
  },

  screenshot: () => maskedScreenshot(tabs.current.page),

  ...guardMethods(() => tabs, find, describe, overview),
};

async function callSidekick(page) {
  tabs = new Tabs(page, () => socket.destroy());
  await tabs.holding.start(page.context().browser());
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
  // The server would write what a page logs to a file, and refuse every tool while a file chooser is open.
  for (const event of ["console", "pageerror", "download", "filechooser"]) page.removeAllListeners(event);
  // It would also wait five seconds for any request that is held back or is a long poll. `settle` does the waiting.
  const on = page.on.bind(page);
  page.on = (event, listener) => (event === "request" ? page : on(event, listener));
  page.on("download", (download) => tabs.download(download));
  page.on("filechooser", (chooser) => (tabs.all.find((tab) => tab.page === page).chooser = chooser));
};
