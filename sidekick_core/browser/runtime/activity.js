// Runs in every frame before the page's own scripts. Tells whether the page is still working on the last action.
(() => {
  const LONGEST_TIMER = 1500; // a longer one dismisses a message or polls, rather than brings a result
  const LONGEST_SAVE = 10000; // though it may save an edit, which is waited for before the task is checked
  const INPUTS = ["pointerdown", "click", "keydown", "keyup", "input", "change", "submit", "wheel", "mouseover"];
  const armed = new Map();
  const fired = new Set();
  const recurring = new Set();
  let changedAt = 0;

  for (const type of INPUTS) addEventListener(type, () => fired.clear(), { capture: true, passive: true });
  const everything = { subtree: true, childList: true, attributes: true, characterData: true };
  new MutationObserver(() => (changedAt = Date.now())).observe(document, everything);

  window.setTimeout = new Proxy(setTimeout, {
    apply(arm, _, [callback, delay, ...rest]) {
      if (typeof callback !== "function" || delay > LONGEST_SAVE) return arm(callback, delay, ...rest);
      // A timer that comes back with no input in between is a clock or a poll, and is never waited for.
      const source = Function.prototype.toString.call(callback);
      const key = source.includes("[native code]") ? delay : source;
      if (fired.has(key)) recurring.add(key);
      const run = (...values) => {
        armed.delete(id);
        fired.add(key);
        callback.apply(window, values);
      };
      const id = arm(run, delay, ...rest);
      if (INPUTS.includes(window.event?.type) || !recurring.has(key)) armed.set(id, { at: Date.now(), delay });
      return id;
    },
  });
  for (const name of ["clearTimeout", "clearInterval"]) {
    window[name] = new Proxy(window[name], { apply: (clear, _, [id]) => (armed.delete(id), clear(id)) });
  }

  const isEnding = (animation) =>
    animation.playState === "running" && animation.effect?.getComputedTiming().endTime <= 1000;

  window[Symbol.for("sidekick")] = {
    activity: (since) => ({
      waiting: document.readyState === "loading" || [...armed.values()].some(({ at, delay }) => at >= since && !(delay > LONGEST_TIMER)),
      saving: [...armed.values()].some(({ at }) => at >= since),
      moving: Date.now() - changedAt < 30 || document.getAnimations().some(isEnding),
    }),
  };
})();
