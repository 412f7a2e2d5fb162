const form = $("form");
const fields = form.elements;
const offered = $(".offered");
let saved = { vendors: {} };

const savedVendor = () => saved.vendors[fields.service.value === "other" ? "openai" : fields.service.value] ?? { url: "" };
const bare = (url) => url.trim().replace(/\/+$/, "");

function showKeyHint() {
  const { url: savedUrl, has_key: hasKey } = savedVendor();
  const url = { openai: "", other: fields.url.value }[fields.service.value] ?? savedUrl;
  const kept = hasKey && bare(url) === bare(savedUrl);
  fields.key.placeholder = kept ? "Saved. Leave empty to keep it" : fields.service.value === "other" ? "If the server needs one" : "";
  $(".replacing").hidden = !hasKey || kept;
}

function showService() {
  const service = fields.service.value;
  const { model, url } = $("[name=service]:checked").dataset;
  for (const name of ["key", "model", "context"]) fields[name].value = (service === saved.service && saved[name]) || "";
  fields.url.value = savedVendor().url || url;
  fields.model.placeholder = model || "As the server lists it";
  for (const node of form.querySelectorAll("[data-for]")) node.hidden = !node.dataset.for.split(" ").includes(service);
  offered.hidden = true;
  showKeyHint();
}

async function listModels() {
  const typed = Object.fromEntries(new FormData(form));
  const { models, message } = await call("models", typed);
  if (typed.service !== fields.service.value) return;
  offered.replaceChildren(...models.map((name) => make("button", { type: "button", className: "sk-btn", textContent: name })));
  offered.hidden = !models.length;
  tell($("[role=status]"), message);
}

async function load() {
  saved = await call("current");
  fields.service.value = saved.service;
  showService();
  announce("model", { ready: saved.ready });
}

offered.addEventListener("click", ({ target }) => {
  if (target === offered) return;
  fields.model.value = target.textContent;
  offered.hidden = true;
  fields.model.focus();
  tell($("[role=status]"));
});
fields.list.addEventListener("click", () => attempt($("[role=status]"), listModels, fields.list));
form.addEventListener("input", ({ target }) => (target.name === "service" ? showService() : showKeyHint()));
onConnectionForm(load);
listen("ready", () => load().catch((error) => announce("refused", { message: error.message })));
