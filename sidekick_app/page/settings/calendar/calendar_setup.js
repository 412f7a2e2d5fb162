const form = $("form");
const fields = form.elements;
let current;

function show() {
  const preset = current.presets.find(({ pattern }) => new RegExp(pattern).test(fields.url.value));
  $(".advice").textContent = preset?.advice ?? "";
  const unchanged = ["url", "user"].every((name) => fields[name].value.trim() === current.saved[name]);
  fields.password.placeholder = current.has_password && unchanged ? "Saved. Leave empty to keep it" : "";
  fields.links.placeholder = current.links ? `${current.links} saved. Leave empty to keep` : "https://…/basic.ics";
}

async function load() {
  current = await call("current");
  for (const [name, value] of Object.entries({ ...current.saved, password: "", links: "" })) fields[name].value = value;
  const buttons = current.presets.map(({ name, url }) =>
    make("button", { type: "button", className: "sk-btn", textContent: name, value: url }),
  );
  $(".presets").replaceChildren($(".presets").firstChild, ...buttons);
  $(".state").hidden = fields.disconnect.hidden = !current.is_set_up;
  $("details").open ||= current.links > 0;
  form.inert = false;
  show();
}

$(".presets").addEventListener("click", ({ target }) => {
  if (!target.value) return;
  fields.url.value = target.value;
  show();
});
form.addEventListener("input", show);
onConnectionForm(load);
form.inert = true;
whileVisible(() => current || attempt($("[role=status]"), load));
