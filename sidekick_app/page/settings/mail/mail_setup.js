const form = $("form");
const fields = form.elements;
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
  const button = make("button", { type: "button", className: "sk-btn", textContent: provider.name });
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
  $(".state").hidden = fields.disconnect.hidden = !current.has_password;
  form.inert = false;
  show();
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
form.addEventListener("input", show);
onConnectionForm(load);
form.inert = true;
whileVisible(() => current || attempt($("[role=status]"), load));
