const form = $("form");
const fields = form.elements;
const openers = $(".openers");
const [preview, refusal] = [form.querySelector("[role=status]"), form.querySelector(".trouble")];
const [capField, capMessage] = [$(".cap input"), $(".cap .sk-message")];
const TYPED = ["request", "criteria", "name", "schedule", "max_dollars"];
let editing;

async function showSchedule() {
  const schedule = fields.schedule.value;
  const { text } = await call("preview", { schedule }).catch(() => ({ text: "Say which days and what time, or how often." }));
  if (schedule === fields.schedule.value) tell(preview, text);
}

async function offerSkills({ skill = "", skill_values: given = "" }) {
  const { values } = await call("skills").catch(() => ({ values: {} }));
  const names = [...new Set(["", skill, ...Object.keys(values)])];
  fields.skill.replaceChildren(...names.map((name) => new Option(name || "None", name, false, name === skill)));
  fields.skill.parentElement.hidden = names.length < 2;
  fields.skill.onchange = () => {
    fields.skill_values.value = (fields.skill.value === skill && given) || values[fields.skill.value] || "";
    fields.skill_values.parentElement.hidden = !fields.skill_values.value;
  };
  fields.skill.onchange();
}

async function openForm(_, errand) {
  editing = errand.id;
  form.reset();
  await offerSkills(errand);
  for (const name of TYPED) if (name in errand) fields[name].value = errand[name];
  fields.notify.checked = Boolean(errand.notify);
  tell(refusal);
  tell(preview);
  [form.hidden, openers.hidden] = [false, true];
  showSchedule();
  fields.request.focus();
  form.scrollIntoView({ block: "nearest" });
}

function closeForm() {
  [form.hidden, openers.hidden] = [true, false];
  openers.firstElementChild.focus();
}

function showCap(saved, cap) {
  capField.value = cap.dollars;
  tell(capMessage, (saved.dollars ? "Saved. " : "") + cap.spent);
}

Object.assign(buttons, {
  create: (button) => openForm(button, {}),
  borrow: (button) => act(button, "borrow", { conversation: window.sidekickConversation }),
  cancel: closeForm,
  cap: (button) => act(button, "cap", { dollars: capField.value }, capMessage),
  open: (_button, _name, { id }) => announce("open-conversation", { id }),
  example(button) {
    fields.schedule.value = button.textContent;
    fields.schedule.focus();
    showSchedule();
  },
});
Object.assign(afterwards, {
  borrow: openForm,
  edit: openForm,
  save: closeForm,
  cap: showCap,
  delete_errand: ({ errand_id: id }) => id === editing && closeForm(),
  run: (_, { conversation }) => announce("open-conversation", { id: conversation }),
});

$(".cap").addEventListener("toggle", ({ target }) => target.open && act(undefined, "cap", {}, capMessage));
fields.schedule.addEventListener("input", showSchedule);
onSubmit((button) => {
  const typed = { ...Object.fromEntries(new FormData(form)), max_dollars: Number(fields.max_dollars.value) };
  act(button, "save", { ...typed, id: editing, notify: fields.notify.checked }, refusal);
});
whileVisible(() => (openers.lastElementChild.hidden = !window.sidekickConversation));
