const list = element.querySelector(".listing");
const dialog = element.querySelector("dialog");
const picker = element.querySelector("input[type=file]");
const zone = element.querySelector(".zone");
let listed;
let looks = 0;

function tell(words, failed = false) {
  const status = (dialog.open ? dialog : zone).querySelector(".status");
  status.textContent = words;
  status.classList.toggle("failed", failed);
}

async function attempt(work) {
  try {
    await work();
  } catch (error) {
    tell(error.message, true);
  }
}

async function refresh() {
  const conversation = window.sidekickConversation ?? "";
  const { html } = await call("listing", { conversation }).catch(() => ({ html: listed }));
  if (html !== listed && conversation === (window.sidekickConversation ?? "")) list.innerHTML = listed = html;
}

async function open(path, version = 0) {
  const turn = ++looks;
  tell("Opening…");
  const { html } = await call("look", { path, version });
  if (turn !== looks) return;
  tell("");
  const focused = document.activeElement;
  const again = dialog.contains(focused) && (focused.dataset.do ? `[data-do=${focused.dataset.do}]` : "select");
  dialog.innerHTML = html;
  if (!dialog.open) dialog.showModal();
  (dialog.querySelector(again || ".body") ?? dialog.querySelector(".body")).focus();
}

/** Typed as plain bytes, so that a browser saves it and never shows it. */
function save({ name, base64 }) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function add(files) {
  const limit = window.gradio_config.max_file_size ?? Infinity;
  const added = [];
  const faults = [];
  for (const file of files) {
    tell(`Adding ${file.name}…`);
    try {
      if (file.size > limit) throw new Error(`${file.name} is over the limit of ${limit / 2 ** 20} MB.`);
      const sent = await upload(file).catch(() => Promise.reject(new Error(`${file.name} could not be uploaded.`)));
      added.push((await call("add", { upload: sent.path })).path);
      announce("attach", { files: [file] });
    } catch (error) {
      faults.push(error.message);
    }
  }
  await refresh();
  const success = added.length ? [`Added ${added.join(", ")} for your next request.`] : [];
  tell([...success, ...faults].join(" "), faults.length > 0);
}

const latest = () => Number(dialog.firstElementChild.dataset.latest);
const actions = {
  open,
  compare: (path) => open(path, latest()),
  close: () => dialog.close(),
  choose: () => picker.click(),
  download: async (path) => save(await call("download", { path })),
  downloadAll: async () => save(await call("download_all")),
  async restore(path) {
    await call("restore", { path, version: Number(dialog.querySelector("select")?.value ?? latest()), latest: latest() });
    await open(path);
    tell("The earlier version is back. The one that it replaced is kept under Changes.");
  },
};

element.addEventListener("click", async ({ target, detail }) => {
  if (target === dialog) return dialog.close();
  const button = target.closest("[data-do]");
  // The second half of a double click would undo the undoing.
  if (!button || button.ariaBusy || detail > 1) return;
  button.ariaBusy = "true";
  await attempt(() => actions[button.dataset.do](button.closest("[data-path]")?.dataset.path));
  button.ariaBusy = null;
});
dialog.addEventListener("change", ({ target }) => attempt(() => open(dialog.firstElementChild.dataset.path, Number(target.value))));
dialog.addEventListener("keydown", (event) => event.key === "Escape" && event.stopPropagation());
dialog.addEventListener("close", () => {
  looks++;
  refresh();
});
picker.addEventListener("change", () => {
  add([...picker.files]);
  picker.value = "";
});

for (const name of ["dragover", "dragleave", "drop"]) {
  window.addEventListener(name, (event) => {
    if (!event.target.closest?.("#files-pane") || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.toggle("receiving", name === "dragover");
    if (name === "drop") add([...event.dataTransfer.files]);
  });
}

listen("open-file", ({ path }) => attempt(() => open(path)));
listen("changed", () => element.checkVisibility() && refresh());
whileVisible(refresh, 10_000);
