// In scope for the script of every part.

/** Call one of the part's server functions. A refusal or a lost connection throws an Error worded for the user. */
async function call(name, data = {}) {
  const answer = await server[name](data).catch(() => undefined);
  if (answer == null) throw new Error("Sidekick is not answering. Check that it is still running, or reload the page.");
  if (answer.error) throw new Error(answer.error);
  return answer;
}

/** Run `refresh` whenever the part comes into view and, if given, every `interval` ms while it stays there. */
function whileVisible(refresh, interval) {
  let timer;
  let shown = false;
  async function tick() {
    clearTimeout(timer);
    if (!shown || document.hidden) return;
    try {
      await refresh();
    } finally {
      clearTimeout(timer);
      if (interval) timer = setTimeout(tick, interval);
    }
  }
  new IntersectionObserver((entries) => {
    shown = entries.at(-1).isIntersecting;
    tick();
  }).observe(element);
  document.addEventListener("visibilitychange", tick);
}

/** Tell the other parts: `announce("open-file", { path })` dispatches `sidekick:open-file` on the window. */
function announce(name, detail = {}) {
  window.dispatchEvent(new CustomEvent(`sidekick:${name}`, { detail }));
}

function listen(name, handler) {
  window.addEventListener(`sidekick:${name}`, (event) => handler(event.detail));
}
