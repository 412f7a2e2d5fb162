// In scope for the scripts of the errands, memory and tools cards.

const list = element.querySelector(".list");
const trouble = element.querySelector(".trouble");
let listed;

/** Redraw only what changed, keeping the keyboard's place and what was unfolded. */
function showList(html) {
  if (html === listed) return;
  const focused = list.contains(document.activeElement) && document.activeElement.dataset.key;
  const unfolded = [...list.querySelectorAll("details[open] > summary")].map((summary) => summary.dataset.key);
  list.innerHTML = listed = html;
  for (const node of list.querySelectorAll("[data-key]")) {
    if (unfolded.includes(node.dataset.key)) node.parentNode.open = true;
    if (node.dataset.key === focused) node.focus();
  }
}

/** Call the server for a button, and show the list that comes back. A refusal is shown, and gives no answer. */
async function act(button, name, data, where = trouble) {
  if (button.ariaBusy) return undefined;
  button.ariaBusy = "true";
  where.textContent = "";
  try {
    const answer = await call(name, data);
    if (answer.html !== undefined) showList(answer.html);
    return answer;
  } catch (error) {
    where.textContent = error.message;
    where.scrollIntoView({ block: "nearest" });
  } finally {
    button.ariaBusy = null;
  }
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
  try {
    showList((await call("show")).html);
  } catch (error) {
    listed = undefined;
    list.textContent = error.message;
  }
}
