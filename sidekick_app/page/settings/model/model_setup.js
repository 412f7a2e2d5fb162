const form = $("form");
const fields = form.elements;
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

form.addEventListener("input", ({ target }) => (target.name === "service" ? showService() : showKeyHint()));
onConnectionForm(load);
listen("ready", () => load().catch((error) => announce("refused", { message: error.message })));
