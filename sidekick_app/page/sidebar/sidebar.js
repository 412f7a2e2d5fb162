const list = $(".listing");
const search = $("input[type=search]");
const REFRESH_MS = 10000;
let stamp = "";
let pages = 1;
let asked = 0;
let lastState;

const titleOf = (row) => row.querySelector("a").title;

async function refresh() {
  const mine = ++asked;
  // The conversation says so when the server is away.
  const news = await call("listing", { search: search.value, pages, stamp }).catch(() => ({}));
  if (mine !== asked || !news.html || list.querySelector(".tray")) return;
  fill(list, news.html);
  stamp = news.stamp;
  markCurrent();
}

function markCurrent() {
  for (const row of list.querySelectorAll("li")) {
    row.querySelector("a").ariaCurrent = row.dataset.id === window.sidekickConversation ? "page" : null;
  }
}

function closeTray() {
  const row = list.querySelector(".tray")?.parentElement;
  if (!row) return;
  const menu = row.querySelector("[data-do=menu]");
  if (row.matches(":focus-within")) menu.focus();
  menu.ariaExpanded = false;
  row.querySelector(".tray").remove();
}

function openTray(row, name) {
  closeTray();
  row.append($(`template[data-for=${name}]`).content.cloneNode(true));
  row.querySelector("[data-do=menu]").ariaExpanded = true;
  row.querySelector(".tray :is(input, button)").focus();
}

/** Nothing of the conversations stays on screen while the login form loads. */
function leave() {
  document.title = "Sidekick";
  document.body.replaceChildren();
  location.reload();
}

function signedOut() {
  tabStorage?.clear();
  leave();
}

const otherTabs = Object.assign(new BroadcastChannel("sidekick-login"), { onmessage: signedOut });
// A login that ended otherwise, as at a restart, keeps the unsent text for the next one.
listen("logged-out", leave);
if (window.gradio_config.username) {
  // A page in the back/forward cache would come back as it was, whoever has signed out meanwhile.
  window.addEventListener("pagehide", ({ persisted }) => persisted && document.body.replaceChildren());
  window.addEventListener("pageshow", ({ persisted }) => persisted && leave());
}

const actions = {
  new: () => announce("open-conversation", { id: "" }),
  open: (row) => announce("open-conversation", { id: row.dataset.id }),
  more: () => pages++,
  menu: (row) => (row.querySelector(".tray") ? closeTray() : openTray(row, "menu")),
  cancel: closeTray,
  deleting: (row) => openTray(row, "deleting"),

  async signOut() {
    // Over plain HTTP, Gradio cannot tell one login of a user from another, so there all of them end.
    const address = `${window.gradio_config.root}/logout?all_session=${!isSecureContext}`;
    await fetch(address, { cache: "no-store", redirect: "manual" }).catch(() => Promise.reject(new Error(AWAY)));
    otherTabs.postMessage("signed out");
    signedOut();
  },

  renaming(row) {
    openTray(row, "renaming");
    Object.assign(row.querySelector("input"), { value: titleOf(row) }).select();
  },

  async rename(row) {
    await call("rename", { conversation: row.dataset.id, title: row.querySelector("input").value });
    closeTray();
    announce("acted");
  },

  async export(row) {
    const { markdown } = await call("export", { conversation: row.dataset.id });
    // A long number may be a card's, which is never written to disk.
    const name = titleOf(row).replace(/\d(?:\D{0,3}\d){8,}/g, "").replace(/[^\p{L}\p{N}]+/gu, " ").trim().slice(0, 60) || "Conversation";
    download(`${name}.md`, markdown);
    closeTray();
  },

  async delete(row) {
    await call("delete", { conversation: row.dataset.id });
    closeTray();
    announce("acted");
  },
};

async function act(name, event) {
  event.preventDefault();
  await attempt($("[role=alert]"), () => actions[name](event.target.closest("li")));
  refresh();
}

element.addEventListener("click", (event) => {
  const name = event.target.closest("[data-do]")?.dataset.do;
  const wantsNewTab = name === "open" && (event.ctrlKey || event.metaKey || event.shiftKey);
  if (name && !wantsNewTab) act(name, event);
});
element.addEventListener("submit", (event) => act("rename", event));
element.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || !list.querySelector(".tray")) return;
  event.stopPropagation();
  closeTray();
});
document.addEventListener("click", (event) => event.composedPath().includes(list.querySelector("li:has(.tray)")) || closeTray());
search.addEventListener("input", () => {
  closeTray();
  pages = 1;
  refresh();
});

$("[data-do=signOut]").hidden = !window.gradio_config.username;
listen("acted", refresh);
listen("changed", ({ conversation, status }) => {
  markCurrent();
  if (lastState !== (lastState = `${conversation} ${status}`) && element.offsetParent) refresh();
});
whileVisible(refresh, REFRESH_MS);
