// In scope for the script of every part.

const $ = (selector) => element.querySelector(selector);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

const AWAY = "Sidekick is not answering. Check that it is still running.";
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

/** Gives the upload's path on the server. */
async function uploadFile(file) {
  const limit = window.gradio_config.max_file_size ?? Infinity;
  if (file.size > limit) throw new Error(`${file.name} is over the limit of ${limit / 2 ** 20} MB.`);
  const { path } = await upload(file).catch(() => Promise.reject(new Error(`${file.name} could not be uploaded.`)));
  return path;
}

/** `take` gets the files that are chosen in the part's file input, or dropped on `area`, which lights up under them. */
function onFiles(area, take) {
  $("input[type=file]").addEventListener("change", ({ target }) => {
    take([...target.files]);
    target.value = "";
  });
  for (const name of ["dragover", "dragleave", "drop"]) {
    window.addEventListener(name, (event) => {
      const under = event.target.closest?.(area);
      if (!under || !event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      under.toggleAttribute("data-receiving", name === "dragover");
      if (name === "drop") take([...event.dataTransfer.files]);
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
