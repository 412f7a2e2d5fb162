// A card that lists something. Its script may add to `afterwards`, and change how often the list is fetched.

const afterwards = {}; // by the name of a server function: what follows its success, given its arguments and its answer
let refreshMs = 3000;

/** Call the server for a button, and show the list that comes back. A refusal is shown, and gives no answer. */
function act(button, name, data, message = $(".sk-card > .trouble")) {
  async function work() {
    const answer = await call(name, data);
    fill($(".list"), answer.html);
    await afterwards[name]?.(data, answer);
    return answer;
  }
  return attempt(message, work, button);
}

async function refresh() {
  const { html } = await call("show").catch((error) => ({ html: make("p", { textContent: error.message }).outerHTML }));
  fill($(".list"), html);
}

const buttons = {}; // by `data-do`, those that do something else than call the function of that name
onButton((button, name, data) => (buttons[name] ?? act)(button, name, data));
queueMicrotask(() => whileVisible(refresh, refreshMs));
