const dialog = $("dialog");
const status = () => $(dialog.open ? "dialog .status" : ".zone .status");
let looks = 0;
let shownFor = window.sidekickConversation ?? "";

async function refresh() {
  const conversation = window.sidekickConversation ?? "";
  // The conversation says so when the server is away.
  const { html } = await call("listing", { conversation }).catch(() => ({}));
  if (html && conversation === (window.sidekickConversation ?? "")) fill($(".listing"), html);
}

async function open(path, version = 0) {
  const turn = ++looks;
  tell(status(), "Opening…");
  const { html } = await call("look", { path, version });
  if (turn !== looks) return;
  tell(status());
  const focused = document.activeElement;
  const again = dialog.contains(focused) && (focused.dataset.do ? `[data-do=${focused.dataset.do}]` : "select");
  dialog.innerHTML = html;
  if (!dialog.open) dialog.showModal();
  (dialog.querySelector(again || ".body") ?? dialog.querySelector(".body")).focus();
}

function save({ name, base64 }) {
  const text = atob(base64);
  download(name, new Uint8Array(text.length).map((_, index) => text.charCodeAt(index)));
}

async function add(items) {
  tell(status(), "Adding…");
  const { names } = await call("add", { items: await uploadAll(items) }).finally(refresh);
  announce("attach", { names });
  tell(status(), `Added ${names.length > 3 ? `${names.length} files` : names.join(", ")} for your next request.`);
}

/** The row that had the keyboard is gone by now. */
async function report(words, tone) {
  await refresh();
  tell(status(), words, tone);
  ($(".deleted summary") ?? $("[data-do=choose]")).focus();
}

const latest = () => Number(dialog.firstElementChild.dataset.latest);
const actions = {
  open: (path) => open(path),
  compare: (path) => open(path, latest()),
  close: () => dialog.close(),
  choose: () => Object.assign($("input[type=file]"), { webkitdirectory: false }).click(),
  chooseFolder: () => Object.assign($("input[type=file]"), { webkitdirectory: true }).click(),
  download: async (path) => save(await call("download", { path })),
  downloadAll: async () => save(await call("download_all")),
  async restore(path) {
    await call("restore", { path, version: Number(dialog.querySelector("select")?.value ?? latest()), latest: latest() });
    await open(path);
    tell(status(), "The earlier version is back. The one that it replaced is kept under Changes.");
  },
  async undo(path) {
    const undone = await call("undo", { path, latest: latest() });
    announce("file-moved", { path, to: undone.path });
    await open(undone.path);
    tell(status(), undone.path === path ? "Undone. What it replaced is kept under Changes." : "It has its earlier name again.");
  },
  askForName() {
    const box = $(".renaming input");
    box.form.hidden = !box.form.hidden;
    box.focus();
    box.setSelectionRange(box.value.lastIndexOf("/") + 1, box.value.replace(/\.[^./]*$/, "").length);
  },
  async delete(path) {
    await call("delete", { path });
    announce("file-moved", { path });
    dialog.close();
    await report(`${path} is now under Deleted, where you can restore it.`);
  },
  bringBack: async (path, button) => report(`${(await call("undo", { path, deleted: button.value })).path} is back.`),
  async undoTask(_, button) {
    const { left } = await call("undo_task", { conversation: shownFor, task: Number(button.value) });
    await report(left ? `The rest is undone, but: ${left}` : "Every change of that task is undone.", left ? "bad" : "");
  },
  ask(_, button) {
    const question = button.parentNode.querySelector(".question");
    question.hidden = false;
    question.querySelector("button").focus();
  },
  keep(_, button) {
    button.parentNode.hidden = true;
    button.parentNode.previousElementSibling.focus();
  },
  async erase(path, button) {
    await call("erase", { path, deleted: button.value });
    await report(`${path} and its versions are erased.`);
  },
};

element.addEventListener("click", ({ target, detail }) => {
  if (target === dialog) return dialog.close();
  const button = target.closest("[data-do]");
  // The second half of a double click would undo a second change.
  if (!button || detail > 1) return;
  attempt(status(), () => actions[button.dataset.do](button.closest("[data-path]")?.dataset.path, button), button);
});
dialog.addEventListener("change", ({ target }) => {
  if (target.matches("select")) attempt(status(), () => open(dialog.firstElementChild.dataset.path, Number(target.value)));
});
dialog.addEventListener("submit", (event) => {
  event.preventDefault();
  const asked = { path: dialog.firstElementChild.dataset.path, to: $(".renaming input").value };
  async function rename() {
    const { path: to } = await call("rename", asked);
    announce("file-moved", { path: asked.path, to });
    await open(to);
  }
  attempt(status(), rename, $(".renaming button"));
});
dialog.addEventListener("keydown", (event) => event.key === "Escape" && event.stopPropagation());
dialog.addEventListener("close", () => {
  looks++;
  refresh();
});
onFiles("#files-pane", (items) => attempt(status(), () => add(items)));

listen("open-file", ({ path }) => attempt(status(), () => open(path)));
listen("changed", ({ conversation = "" }) => {
  if (conversation !== shownFor) tell($(".zone .status"));
  shownFor = conversation;
  if (element.checkVisibility()) refresh();
});
whileVisible(refresh, 10_000);
