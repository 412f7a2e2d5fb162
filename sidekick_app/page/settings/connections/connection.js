const form = $("form");
const fields = form.elements;
let current;

const presetOfServer = () => current.presets.find(({ pattern }) => new RegExp(pattern).test(fields[current.server[0]].value));

function presetOfAddress() {
  const domain = fields.address.value.trim().toLowerCase().split("@")[1];
  return current.presets.find(({ domains }) => new RegExp(`^(?:${domains})$`).test(domain));
}

function fillServers(preset) {
  for (const name in current.presets[0].fills) fields[name].value = preset?.fills[name] ?? "";
  show();
}

function show() {
  const preset = presetOfServer();
  $(".advice").textContent = preset?.advice ?? "";
  fields.password.disabled = $(".advice").classList.toggle("bad", Boolean(preset?.unsupported));
  const unchanged = current.server.every((name) => fields[name].value.trim() === current.saved[name]);
  fields.password.placeholder = current.password && unchanged ? "Saved. Leave empty to keep it" : "";
  if (fields.links) fields.links.placeholder = current.links ? `${current.links} saved. Leave empty to keep` : "https://…/basic.ics";
  $(".provider")?.replaceChildren(preset && !preset.unsupported ? `: ${preset.name}` : "");
}

async function load() {
  current = await call("current");
  for (const input of form.querySelectorAll("input")) input.value = current.saved[input.name] ?? "";
  const button = (preset) => make("button", { type: "button", className: "sk-btn", textContent: preset.name, onclick: () => fillServers(preset) });
  $(".presets").replaceChildren($(".presets").firstChild, ...current.presets.filter((preset) => !preset.unsupported).map(button));
  $(".state").hidden = fields.disconnect.hidden = !(current.password || current.links);
  $("details").open ||= current.links > 0;
  form.inert = false;
  show();
}

let addressed;
fields.address?.addEventListener("focus", () => (addressed = presetOfAddress()));
fields.address?.addEventListener("input", () => {
  // Servers that the user typed or picked stay, unless the address says that they are wrong.
  const preset = presetOfAddress();
  if (preset || (addressed && addressed === presetOfServer())) fillServers(preset);
  addressed = preset;
});
fields.address?.addEventListener("change", () => ($("details").open ||= !fields.imap.value));
form.addEventListener("input", show);
onButton(onConnectionForm(load));
form.inert = true;
whileVisible(() => current || attempt($("[role=status]"), load));
