// In scope for the scripts of the cards in the settings view.

/** Call the server for a button, and show the list that comes back. A refusal is shown, and gives no answer. */
function act(button, name, data, message = $(".trouble")) {
  async function work() {
    const answer = await call(name, data);
    if (answer.html !== undefined) fill($(".list"), answer.html);
    return answer;
  }
  return attempt(message, work, button);
}

/** `handlers` has a function for each `data-do`. A button with `data-confirm` must be pressed again, and not by a double click. */
function onButtons(handlers) {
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
      handlers[button.dataset.do](button, Number(button.closest("[data-id]")?.dataset.id));
    }
  });
}

async function refresh() {
  const { html } = await call("show").catch((error) => ({ html: make("p", { textContent: error.message }).outerHTML }));
  fill($(".list"), html);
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
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    press(event.submitter);
  });
  return press;
}
