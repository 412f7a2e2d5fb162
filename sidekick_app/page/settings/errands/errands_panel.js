const form = $("form");
const fields = form.elements;
const openers = $(".openers");
const times = form.querySelector(".times");
const preview = form.querySelector("[role=status]");
const refusal = form.querySelector(".trouble");
const MINUTES = { weeks: 10080, days: 1440, hours: 60, minutes: 1 };
const [capField, capMessage] = [$(".cap input"), $(".cap .sk-message")];
let editing;

/** The controls, as the words that the server reads. */
function schedule() {
  const data = new FormData(form);
  const at = `at ${data.getAll("time").filter(Boolean).join(", ")}`;
  return {
    never: "",
    days: `${data.getAll("day").join(", ")} ${at}`,
    interval: `every ${fields.count.value} ${fields.unit.value}`,
    monthly: `monthly on day ${fields.monthday.value} ${at}`,
    once: `${fields.date.value} ${at}`,
    words: fields.words.value,
  }[fields.repeat.value];
}

function unfilled() {
  const repeat = fields.repeat.value;
  if (repeat === "never") return "";
  if (repeat === "words") return fields.words.value.trim() ? "" : "Say when, with a time of day.";
  if (repeat === "interval") return /^\d+$/.test(fields.count.value) ? "" : "Give the interval as a whole number.";
  if (repeat === "days" && !form.querySelector("[name=day]:checked")) return "Choose at least one day.";
  if (repeat === "once" && !fields.date.value) return "Choose a date.";
  return [...times.children].every((time) => time.value) ? "" : "Fill in the time.";
}

async function showSchedule() {
  for (const node of form.querySelectorAll("[data-for]")) node.hidden = !node.dataset.for.includes(fields.repeat.value);
  fields.fewer.hidden = times.children.length < 2;
  const words = schedule();
  const text = unfilled() || (await call("preview", { schedule: words }).then(({ text }) => text, (error) => error.message));
  if (words === schedule()) tell(preview, text);
}

function addTime(value) {
  times.append(Object.assign(times.firstElementChild.cloneNode(), { value }));
}

function fillSchedule({ minutes, weekdays, day_of_month: monthday, once, times: clock, words }) {
  if (words) return void ([fields.repeat.value, fields.words.value] = ["words", words]);
  fields.repeat.value = minutes ? "interval" : once ? "once" : monthday ? "monthly" : "days";
  if (minutes) {
    fields.unit.value = Object.keys(MINUTES).find((unit) => minutes % MINUTES[unit] === 0);
    fields.count.value = minutes / MINUTES[fields.unit.value];
    return;
  }
  if (weekdays.length) fields.day.forEach((box, day) => (box.checked = weekdays.includes(day)));
  fields.monthday.value = monthday || 1;
  fields.date.value = once ?? "";
  clock.forEach(addTime);
  times.firstElementChild.remove();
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

async function openForm(errand) {
  if (!errand) return;
  editing = errand.id;
  form.reset();
  await offerSkills(errand);
  times.replaceChildren(times.firstElementChild);
  for (const name of ["request", "criteria", "title", "dollars"]) if (name in errand) fields[name].value = errand[name];
  fields.notify.checked = Boolean(errand.notify);
  if (errand.schedule) fillSchedule(errand.schedule);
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

async function showCap(lead = "") {
  const cap = await attempt(capMessage, () => call("cap"));
  if (!cap) return;
  capField.value = cap.dollars;
  tell(capMessage, lead + cap.spent);
}

onButtons({
  create: () => openForm({}),
  borrow: async (button) => openForm(await act(button, "borrow", { conversation: window.sidekickConversation })),
  edit: async (button, id) => openForm(await act(button, "edit", { id })),
  cancel: closeForm,
  later: () => (addTime("18:00"), showSchedule()),
  fewer: () => (times.lastElementChild.remove(), showSchedule()),
  pause: (button, id) => act(button, "pause", { id }),
  resume: (button, id) => act(button, "resume", { id }),
  remove: async (button, id) => (await act(button, "remove", { id })) && id === editing && closeForm(),
  cap: async (button) => (await act(button, "save_cap", { dollars: capField.value }, capMessage)) && showCap("Saved. "),
  open: (button) => announce("open-conversation", { id: button.value }),
  run: async (button, id) => {
    const started = await act(button, "run", { id });
    if (started) announce("open-conversation", { id: started.conversation });
  },
});

$(".cap").addEventListener("toggle", ({ target }) => target.open && showCap());
form.querySelector(".when").addEventListener("input", showSchedule);
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (unfilled()) return tell(refusal, unfilled(), "bad");
  const errand = {
    id: editing,
    request: fields.request.value,
    criteria: fields.criteria.value,
    name: fields.title.value,
    skill: fields.skill.value,
    skill_values: fields.skill_values.value,
    schedule: schedule(),
    notify: fields.notify.checked,
    max_dollars: Number(fields.dollars.value),
  };
  if (await act(fields.save, "save", errand, refusal)) closeForm();
});

whileVisible(() => {
  openers.lastElementChild.hidden = !window.sidekickConversation;
  return refresh();
}, 3000);
