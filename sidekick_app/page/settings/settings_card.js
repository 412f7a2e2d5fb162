// In scope for the scripts of the cards in the settings view.

/** A button with `data-confirm` must be pressed again, and not by a double click. */
function onButton(handle) {
  element.addEventListener("click", ({ target, detail: clicks }) => {
    const button = target.closest("[data-do]");
    if (!button) return;
    const { confirm } = button.dataset;
    const words = button.textContent;
    if (confirm && words !== confirm) {
      button.textContent = confirm;
      button.focus();
      button.addEventListener("blur", () => (button.textContent = words), { once: true });
    } else if (!confirm || clicks < 2) {
      handle(button, button.dataset.do, JSON.parse(button.dataset.with ?? "{}"));
    }
  });
}

function onSubmit(handle) {
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    handle(event.submitter);
  });
}

/** Work a form whose buttons call the functions of their names, and which `load` refills. Returns what presses a button. */
function onConnectionForm(load) {
  const form = $("form");
  const status = $("[role=status]");
  let latest;
  // A slow test's late answer must not replace that of a later Save.
  async function send(button) {
    latest = button;
    tell(status, button.dataset.waiting);
    const typed = [...form.querySelectorAll("input")].map((input) => [input.name, form.elements[input.name].value]);
    try {
      const { message } = await call(button.name, Object.fromEntries(typed));
      if (button.name !== "check") await load();
      if (latest === button) tell(status, message, "good");
    } catch (error) {
      if (latest === button) throw error;
    }
  }
  const press = (button) => attempt(status, () => send(button), button);
  form.addEventListener("input", () => tell(status));
  onSubmit(press);
  return press;
}
