// Works the two boxes and the buttons beside them, which app.py lays out.

const box = (id) => document.querySelector(`#${id} textarea`);
const message = element.querySelector(".message");
const attachments = element.querySelector(".attachments");
const picker = element.querySelector("input[type=file]");
const uploads = new Map();
const PLACEHOLDERS = {
  working: "Add or change something while Sidekick works",
  paused: "Decide on the card above first",
  needs_you: "Your answer",
};
let firstPlaceholder;
let status = "new";
let sending = false;

function write(id, text) {
  box(id).value = text;
  box(id).dispatchEvent(new Event("input", { bubbles: true }));
}

function tell(text) {
  Object.assign(message, { textContent: text, hidden: !text });
}

function attach(files) {
  for (const file of files) {
    const chip = element.querySelector("template").content.firstElementChild.cloneNode(true);
    const remove = () => uploads.delete(chip) && chip.remove();
    chip.querySelector("span").textContent = file.name;
    Object.assign(chip.querySelector("button"), { ariaLabel: `Remove ${file.name}`, onclick: remove });
    attachments.append(chip);
    const limit = window.gradio_config.max_file_size ?? Infinity;
    const uploading = file.size > limit ? Promise.reject() : upload(file);
    uploads.set(chip, uploading);
    uploading.then(
      () => chip.classList.remove("uploading"),
      () => {
        remove();
        tell(file.size > limit ? `${file.name} is over the limit of ${limit / 2 ** 20} MB.` : `${file.name} could not be uploaded.`);
      },
    );
  }
}

function request() {
  if (box("request").value.trim()) return box("request").value;
  box("request").focus();
  throw new Error("First say what you would like done.");
}

const actions = {
  async go(conversation) {
    if (sending) return;
    const typed = { request: request(), criteria: box("criteria").value };
    const chips = [...uploads.keys()];
    sending = true;
    try {
      const uploaded = await Promise.all(uploads.values()).catch(() => Promise.reject(new Error(message.textContent)));
      const sent = await call("send", { conversation, ...typed, attachments: uploaded.map(({ path }) => path) });
      for (const [id, text] of Object.entries(typed)) if (box(id).value === text) write(id, "");
      chips.forEach((chip) => uploads.delete(chip) && chip.remove());
      if (!conversation && !window.sidekickConversation) announce("open-conversation", { id: sent.conversation });
    } finally {
      sending = false;
      announce("acted");
    }
  },

  async stop(conversation) {
    if (conversation) await call("stop", { conversation });
    announce("acted");
  },

  async reset(conversation) {
    announce("open-conversation", { id: "" });
    if (conversation) await call("reset", { conversation });
    announce("acted");
  },

  attach: () => picker.click(),

  async suggest(conversation) {
    const button = document.getElementById("suggest");
    const asked = { conversation, request: request() };
    button.disabled = true;
    try {
      const { criteria } = await call("suggest", asked);
      // What the user wrote stays, and nothing is added once the request has been sent.
      const lines = new Set([...box("criteria").value.split("\n"), ...criteria.split("\n")].filter((line) => line.trim()));
      if (box("request").value) write("criteria", [...lines].join("\n"));
    } finally {
      button.disabled = false;
    }
  },
};

async function act(name) {
  tell("");
  try {
    await actions[name](window.sidekickConversation ?? "");
  } catch (error) {
    tell(error.message);
  }
}

const isTouch = () => matchMedia("(pointer: coarse)").matches;
const inBoxes = (event) => event.target.matches?.("#dock textarea");

document.addEventListener("click", (event) => {
  const id = event.target.closest?.("#dock button")?.id;
  if (id in actions && !(id === "go" && event.detail > 1)) act(id);
});
// Enter sends and Shift+Enter breaks the line. A phone's keyboard has no Shift, so there Enter breaks the line.
document.addEventListener("keydown", (event) => {
  if (!inBoxes(event) || event.key !== "Enter" || event.shiftKey || event.isComposing || isTouch()) return;
  event.preventDefault();
  act("go");
});
document.addEventListener("keypress", (event) => inBoxes(event) && event.stopPropagation(), true);

picker.addEventListener("change", () => {
  attach(picker.files);
  picker.value = "";
});
document.addEventListener("paste", (event) => {
  if (inBoxes(event) && !event.clipboardData.getData("text/plain")) attach(event.clipboardData.files);
});
for (const name of ["dragover", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.target.closest?.("#centre") || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (name === "drop") attach(event.dataTransfer.files);
  });
}

// Unsent text survives a reload, unless it may hold a card number: browsers write this storage to disk.
document.addEventListener("input", (event) => {
  if (!inBoxes(event)) return;
  const text = event.target.value;
  sessionStorage.setItem(`sidekick-${event.target.closest(".block").id}`, /\d(?:\D{0,3}\d){12}/.test(text) ? "" : text);
});
listen("ready", () => {
  for (const id of ["request", "criteria"]) if (!box(id).value) write(id, sessionStorage.getItem(`sidekick-${id}`) ?? "");
  // Not in a notebook, where it would take the keyboard from the cell, nor on a phone, where it would raise one.
  if (window === top && !isTouch()) box("request").focus();
});

listen("example", (example) => {
  write("request", example.request);
  write("criteria", example.criteria);
  box("request").focus();
});
listen("attach", ({ files }) => attach(files));
listen("refused", (refusal) => tell(refusal.message));
listen("changed", (now) => {
  if (now.status !== status && status !== "working") tell("");
  status = now.status;
  firstPlaceholder ??= box("request").placeholder;
  box("request").placeholder = PLACEHOLDERS[status] ?? firstPlaceholder;
});
