const form = element.querySelector("form");
const fields = form.elements;
const status = form.querySelector("[role=status]");
let saved = {};

function showKeyHint() {
  const url = fields.service.value === "openai" ? "" : fields.url.value.trim();
  const kept = saved.has_key && url.replace(/\/+$/, "") === saved.url.replace(/\/+$/, "");
  fields.key.placeholder = kept ? "Saved. Leave empty to keep it" : url ? "If the server needs one" : "sk-…";
  form.querySelector(".replacing").hidden = !saved.has_key || kept;
}

function showService() {
  const service = fields.service.value;
  const start = service === saved.service ? saved : { url: service === "ollama" ? form.dataset.ollamaUrl : "" };
  for (const name of ["url", "key", "model", "context"]) fields[name].value = start[name] ?? "";
  fields.model.placeholder = service === "openai" ? form.dataset.defaultModel : "As the server lists it";
  for (const node of form.querySelectorAll("[data-for]")) node.hidden = !node.dataset.for.includes(service);
  showKeyHint();
}

async function load() {
  saved = await call("current");
  fields.service.value = saved.service;
  showService();
  announce("model", { ready: saved.ready });
}

async function submit(name, waiting) {
  const buttons = form.querySelectorAll("button");
  buttons.forEach((button) => (button.disabled = true));
  Object.assign(status, { textContent: waiting, className: "" });
  try {
    const { message } = await call(name, Object.fromEntries(new FormData(form)));
    if (name === "save") await load();
    Object.assign(status, { textContent: message, className: "good" });
  } catch (error) {
    Object.assign(status, { textContent: error.message, className: "bad" });
  }
  buttons.forEach((button) => (button.disabled = false));
}

form.addEventListener("input", ({ target }) => {
  status.textContent = "";
  if (target.name === "service") showService();
  else showKeyHint();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  submit("save", "Saving…");
});
fields.check.addEventListener("click", () => submit("check", "Asking the model…"));
listen("ready", () => load().catch((error) => announce("refused", { message: error.message })));
