// In scope for the script of every part.

const $ = (selector) => element.querySelector(selector);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

const AWAY = "Sidekick is not answering. Check that it is still running.";
const MOST_IN_A_FOLDER = 2000; // as in workspace/attachments.py
const BROKEN = "That went wrong inside Sidekick. Try again, or reload the page.";

/** Call one of the part's server functions. A refusal or a lost connection throws an Error worded for the user. */
async function call(name, data = {}) {
  const answer = await server[name](data).catch(() => undefined);
  if (answer == null) {
    const obstacle = await obstacleToServer();
    if (obstacle) window.sidekickReturn ??= awaitReturn();
    throw new Error(obstacle || BROKEN);
  }
  if (answer.error) throw new Error(answer.error);
  return answer;
}

/** Gradio's client does not say why a call failed. */
async function obstacleToServer() {
  const options = { cache: "no-store", signal: AbortSignal.timeout(10_000) };
  const { status } = await fetch(`${window.gradio_config.root}/config`, options).catch(() => ({}));
  if (status === 401) announce("logged-out");
  return status === 200 ? "" : AWAY;
}

/** One part watches for all, so that no message about the server outlasts its cause. */
async function awaitReturn() {
  do await new Promise((done) => setTimeout(done, 2000));
  while (await obstacleToServer());
  for (const node of document.querySelectorAll(".sk-message")) if (node.textContent === AWAY) node.textContent = "";
  window.sidekickReturn = null;
  announce("back");
}

const unsentTexts = new Map();
let tabStorage;
try {
  tabStorage = sessionStorage;
} catch {
  // Browsers may deny it to a page in a notebook's frame.
}

/** Keep typed text across conversations and reloads. Browsers write their storage to disk, so no card number goes there. */
function keepUnsent(key, text) {
  unsentTexts.set(key, text);
  if (text && !/\d(?:\D{0,3}\d){12}/.test(text)) tabStorage?.setItem(`sidekick-${key}`, text);
  else tabStorage?.removeItem(`sidekick-${key}`);
}

const unsent = (key) => unsentTexts.get(key) ?? tabStorage?.getItem(`sidekick-${key}`) ?? "";

/** Show words in an `.sk-message`, or clear it. The tone is "good", "bad" or none. */
function tell(node, words = "", tone = "") {
  if (node.textContent !== words) node.textContent = words; // or a screen reader would say it again
  node.dataset.tone = tone;
  if (words && tone) node.scrollIntoView({ block: "nearest" });
}

/** Do `work`, and show its failure in `message`. The button is marked busy, since a disabled one loses the keyboard. */
async function attempt(message, work, button = {}) {
  if (button.ariaBusy) return undefined;
  button.ariaBusy = "true";
  tell(message);
  try {
    return await work();
  } catch (error) {
    tell(message, error.message, "bad");
  } finally {
    button.ariaBusy = null;
  }
}

const drawn = new WeakMap();

/** Replace a node's content only when it differs. What has a `data-key` keeps the keyboard, and stays unfolded. */
function fill(node, html) {
  if (drawn.get(node) === html) return false;
  drawn.set(node, html);
  const focused = node.querySelector(":focus")?.dataset.key;
  const unfolded = [...node.querySelectorAll("details[open] > summary")].map((summary) => summary.dataset.key);
  node.innerHTML = html;
  for (const keyed of node.querySelectorAll("[data-key]")) {
    if (unfolded.includes(keyed.dataset.key)) keyed.parentNode.open = true;
    if (keyed.dataset.key === focused) keyed.focus({ preventScroll: true });
  }
  return true;
}

/** Typed as plain bytes, so that a browser saves it and never shows it. */
function download(name, content) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** An item is a File, a folder as `{ name, files: { path within it: File } }`, or `{ name, kept }` once it is in the sandbox. */
function checkSize(item) {
  const limit = window.gradio_config.max_file_size ?? Infinity;
  const files = item.files ? Object.values(item.files) : [item];
  const large = files.find((file) => file.size > limit);
  if (large) throw new Error(`${large.name} is over the limit of ${limit / 2 ** 20} MB.`);
  if (files.length > MOST_IN_A_FOLDER) throw new Error(`${item.name} holds too many files to copy. Grant it as a folder in Settings.`);
}

/** Gives the items as page/uploads.py takes them. The server removes the uploads, so call this just before it. */
async function uploadAll(items) {
  const send = async (file) => (await upload(file).catch(() => Promise.reject(new Error(`${file.name} could not be uploaded.`)))).path;
  const sent = [];
  items.forEach(checkSize);
  for (const item of items) {
    const uploads = {};
    for (const [path, file] of Object.entries(item.files ?? {})) uploads[path] = await send(file);
    sent.push(item.files ? { folder: item.name, uploads } : item.kept ? { kept: item.name } : { upload: await send(item) });
  }
  return sent;
}

async function dropped(entry, files = {}) {
  const reader = entry.createReader();
  for (let batch; Object.keys(files).length <= MOST_IN_A_FOLDER && (batch = await new Promise((...to) => reader.readEntries(...to))).length; ) {
    for (const inner of batch.filter(({ name }) => !name.startsWith("."))) {
      if (inner.isDirectory) await dropped(inner, files);
      else files[inner.fullPath] = await new Promise((...to) => inner.file(...to));
    }
  }
  return { name: entry.name, files };
}

/** `take` gets the items that are chosen in the part's file input, or dropped on `area`, which lights up under them. */
function onFiles(area, take) {
  $("input[type=file]").addEventListener("change", ({ target }) => {
    if (!target.files.length) return;
    const chosen = [...target.files];
    const files = Object.fromEntries(chosen.map((file) => [file.webkitRelativePath, file]).filter(([path]) => !path.includes("/.")));
    take(target.webkitdirectory ? [{ name: chosen[0].webkitRelativePath.split("/")[0], files }] : chosen);
    target.value = "";
  });
  const itemOf = (item) => (item.webkitGetAsEntry()?.isDirectory ? dropped(item.webkitGetAsEntry()) : item.getAsFile());
  for (const name of ["dragover", "dragleave", "drop"]) {
    window.addEventListener(name, (event) => {
      const under = event.target.closest?.(area);
      if (!under || !event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      under.toggleAttribute("data-receiving", name === "dragover");
      if (name === "drop") Promise.all([...event.dataTransfer.items].map(itemOf)).then((items) => take(items.filter(Boolean)));
    });
  }
}

/** Run `refresh` whenever the part comes into view and, if given, every `interval` ms while it stays there. */
function whileVisible(refresh, interval) {
  let timer;
  let shown = false;
  async function tick() {
    clearTimeout(timer);
    if (!shown || document.hidden) return;
    try {
      await refresh();
    } finally {
      clearTimeout(timer);
      if (interval) timer = setTimeout(tick, interval);
    }
  }
  new IntersectionObserver((entries) => {
    shown = entries.at(-1).isIntersecting;
    tick();
  }).observe(element);
  document.addEventListener("visibilitychange", tick);
  listen("back", tick);
}

/** Tell the other parts: `announce("open-file", { path })` dispatches `sidekick:open-file` on the window. */
function announce(name, detail = {}) {
  window.dispatchEvent(new CustomEvent(`sidekick:${name}`, { detail }));
}

function listen(name, handler) {
  window.addEventListener(`sidekick:${name}`, (event) => handler(event.detail));
}
