// Works the two boxes and the buttons beside them, which app.py lays out.

const box = (id) => document.querySelector(`#${id} textarea`);
const message = $(".message");
const attachments = $(".attachments");
const uploads = new Map();
const PLACEHOLDERS = {
  working: "Add or change something while Sidekick works",
  paused: "Decide on the card above first",
  needs_you: "Your answer",
};
let firstPlaceholder;
let status = "new";
let shown = new URLSearchParams(location.search).get("c") ?? ""; // the conversation that the boxes belong to

function write(id, text) {
  box(id).value = text;
  box(id).dispatchEvent(new Event("input", { bubbles: true }));
}

function showUnsent() {
  for (const id of ["request", "criteria"]) write(id, unsent(`${id}-${shown}`));
  for (const chip of uploads.keys()) chip.hidden = chip.dataset.conversation !== shown;
}

function showWhatGoDoes() {
  const answers = status === "needs_you" && !box("criteria").value.trim();
  $(".new-task").hidden = ["new", "working", "paused"].includes(status) || answers || !box("request").value.trim();
}

function attach(items) {
  for (const item of items) {
    try {
      checkSize(item);
    } catch (error) {
      tell(message, error.message);
      continue;
    }
    const chip = $("template").content.firstElementChild.cloneNode(true);
    chip.dataset.conversation = shown;
    chip.querySelector("span").textContent = item.name;
    Object.assign(chip.querySelector("button"), { ariaLabel: `Remove ${item.name}`, onclick: () => detach(chip) });
    attachments.append(chip);
    uploads.set(chip, item);
  }
}

const detach = (chip) => uploads.delete(chip) && chip.remove();

function request() {
  if (box("request").value.trim()) return box("request").value;
  box("request").focus();
  throw new Error("First say what you would like done.");
}

const actions = {
  // What was typed as a steer stays with its task, even if that ends just before the message arrives.
  async go(conversation, same = status === "working") {
    const typed = { request: request(), criteria: box("criteria").value };
    const chips = [...uploads.keys()].filter((chip) => !chip.hidden);
    try {
      for (const chip of chips) chip.classList.add("uploading");
      const uploaded = await uploadAll(chips.map((chip) => uploads.get(chip)));
      const sent = await call("send", { conversation, ...typed, attachments: uploaded, same });
      for (const [id, text] of Object.entries(typed)) {
        const typedSince = unsent(`${id}-${conversation}`);
        keepUnsent(`${id}-${conversation}`, "");
        keepUnsent(`${id}-${sent.conversation}`, typedSince === text ? "" : typedSince);
      }
      chips.forEach(detach);
      if (!conversation && !shown) announce("open-conversation", { id: sent.conversation });
      else showUnsent();
    } finally {
      for (const chip of chips) chip.classList.remove("uploading");
      announce("acted");
    }
  },

  "same-task": (conversation) => actions.go(conversation, true),

  async stop(conversation) {
    if (conversation) await call("stop", { conversation });
    if (status === "working") status = "stopped";
    announce("acted");
  },

  async reset(conversation) {
    announce("open-conversation", { id: "" });
    if (conversation) await call("reset", { conversation });
    announce("acted");
  },

  attach: () => $("input[type=file]").click(),

  async suggest(conversation) {
    const { criteria } = await call("suggest", { conversation, request: request() });
    // What the user wrote stays, and nothing is added once the request has been sent.
    const lines = new Set([...box("criteria").value.split("\n"), ...criteria.split("\n")].filter((line) => line.trim()));
    if (box("request").value && shown === conversation) write("criteria", [...lines].join("\n"));
  },
};

const act = (name) => attempt(message, () => actions[name](window.sidekickConversation ?? ""), document.getElementById(name));

const isTouch = () => matchMedia("(pointer: coarse)").matches;
const inBoxes = (event) => event.target.matches?.("#dock textarea");

document.addEventListener("click", (event) => {
  const id = event.target.closest?.("#dock button")?.id;
  if (id in actions && !(["go", "same-task"].includes(id) && event.detail > 1)) act(id);
});
// Enter sends a request, and Shift+Enter breaks its line. In the list of criteria, and on a phone, which has no Shift,
// Enter breaks the line. Ctrl+Enter always sends.
document.addEventListener("keydown", (event) => {
  if (!inBoxes(event) || event.key !== "Enter" || event.isComposing) return;
  if (!(event.ctrlKey || event.metaKey) && (event.shiftKey || isTouch() || event.target === box("criteria"))) return;
  event.preventDefault();
  act("go");
});
document.addEventListener("keypress", (event) => inBoxes(event) && event.stopPropagation(), true);

onFiles("#centre", attach);
document.addEventListener("paste", (event) => {
  if (inBoxes(event) && !event.clipboardData.getData("text/plain")) attach(event.clipboardData.files);
});

document.addEventListener("input", ({ target }) => {
  if (!inBoxes({ target })) return;
  keepUnsent(`${target.closest(".block").id}-${shown}`, target.value);
  showWhatGoDoes();
});
listen("ready", () => {
  showUnsent();
  // Not in a notebook, where it would take the keyboard from the cell, nor on a phone, where it would raise one.
  if (window === top && !isTouch()) box("request").focus();
});

listen("example", (example) => {
  write("request", example.request);
  write("criteria", example.criteria);
  box("request").focus();
});
listen("attach", ({ names }) => attach(names.map((name) => ({ name, kept: true }))));
listen("file-moved", ({ path, to }) => {
  for (const [chip, item] of uploads) {
    if (!item.kept || item.name !== path) continue;
    if (to) item.name = chip.querySelector("span").textContent = to;
    else detach(chip);
  }
});
listen("refused", (refusal) => tell(message, refusal.message));
listen("model", () => tell(message));
listen("changed", (now) => {
  if (now.conversation !== shown || (now.status !== status && status !== "working")) tell(message);
  if (now.conversation !== shown) {
    shown = now.conversation;
    showUnsent();
  }
  status = now.status;
  showWhatGoDoes();
  const stop = document.getElementById("stop");
  const isIdle = !["working", "paused"].includes(status);
  if (isIdle && stop.matches(":focus-visible")) box("request").focus();
  stop.disabled = isIdle;
  firstPlaceholder ??= box("request").placeholder;
  box("request").placeholder = PLACEHOLDERS[status] ?? firstPlaceholder;
});
