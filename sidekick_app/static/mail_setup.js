const form = element.querySelector("form");
const fields = form.elements;
const status = form.querySelector("[role=status]");
const servers = form.querySelector("details");
let current;

function providerOfAddress() {
  const domain = fields.address.value.trim().toLowerCase().split("@")[1];
  return current.providers.find(({ domains }) => new RegExp(`^(?:${domains})$`).test(domain));
}

function providerOfServers() {
  return current.providers.find(({ imap }) => imap === fields.imap.value.trim());
}

function fillServers(provider) {
  for (const name of ["imap", "smtp"]) fields[name].value = provider?.[name] ?? "";
}

function show() {
  const provider = providerOfServers();
  const unsupported = provider?.supported === false;
  const advice = form.querySelector(".advice");
  advice.textContent = provider?.advice ?? "";
  advice.classList.toggle("bad", unsupported);
  fields.password.disabled = unsupported;
  const unchanged = Object.entries(current.saved).every(([name, value]) => fields[name].value.trim() === value);
  fields.password.placeholder = current.has_password && unchanged ? "Saved. Leave empty to keep it" : "";
  form.querySelector("summary").textContent = provider?.supported ? `Servers: ${provider.name}` : "Servers";
}

function presetButton(provider) {
  const button = Object.assign(document.createElement("button"), { type: "button", className: "sk-btn" });
  button.textContent = provider.name;
  button.addEventListener("click", () => {
    fillServers(provider);
    show();
  });
  return button;
}

async function load() {
  current = await call("current");
  for (const [name, value] of Object.entries({ ...current.saved, password: "" })) fields[name].value = value;
  const presets = form.querySelector(".presets");
  const supported = current.providers.filter((provider) => provider.supported);
  presets.replaceChildren(presets.firstChild, ...supported.map(presetButton));
  form.querySelector(".state").textContent = current.has_password ? "Set up" : "";
  fields.disconnect.hidden = !current.has_password;
  form.inert = false;
  show();
}

async function submit(name, waiting) {
  const buttons = form.querySelectorAll(".actions button");
  buttons.forEach((button) => (button.disabled = true));
  Object.assign(status, { textContent: waiting, className: "" });
  try {
    const { message } = await call(name, { password: "", ...Object.fromEntries(new FormData(form)) });
    if (name !== "check") await load();
    Object.assign(status, { textContent: message, className: "good" });
  } catch (error) {
    Object.assign(status, { textContent: error.message, className: "bad" });
  }
  buttons.forEach((button) => (button.disabled = false));
}

let addressed;
fields.address.addEventListener("focus", () => (addressed = providerOfAddress()));
fields.address.addEventListener("input", () => {
  // Servers that the user typed or picked stay, unless the address says that they are wrong.
  const provider = providerOfAddress();
  if (provider || (addressed && addressed === providerOfServers())) fillServers(provider);
  addressed = provider;
});
fields.address.addEventListener("change", () => (servers.open ||= !fields.imap.value));
form.addEventListener("input", () => {
  status.textContent = "";
  show();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  submit("save", "Signing in…");
});
fields.check.addEventListener("click", () => submit("check", "Signing in…"));
fields.disconnect.addEventListener("click", () => submit("disconnect", ""));
form.inert = true;
whileVisible(() => current || load().catch((error) => (status.textContent = error.message)));
