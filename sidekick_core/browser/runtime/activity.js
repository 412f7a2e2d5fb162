// Runs in every frame before the page's own scripts. Tells whether the page is still working on the last action.
(() => {
  const LONGEST_TIMER = 1500; // a longer one dismisses a message or polls, rather than brings a result
  const LONGEST_SAVE = 10000; // though it may save an edit, which is waited for before the task is checked
  const INPUTS = ["pointerdown", "click", "keydown", "keyup", "input", "change", "submit", "wheel", "mouseover"];
  const armed = new Map();
  const fired = new Set();
  const recurring = new Set();
  const workers = [];
  const [wait, onFrame] = [setTimeout, requestAnimationFrame];
  let changes = 0;
  let rewrittenAt = 0;

  for (const type of INPUTS) addEventListener(type, () => fired.clear(), { capture: true, passive: true });
  const everything = { subtree: true, childList: true, attributes: true, characterData: true };
  new MutationObserver((records) => {
    changes++;
    if (records.some(({ type }) => type !== "attributes")) rewrittenAt = Date.now();
  }).observe(document, everything);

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

  // An app may keep its data in a worker. One that has never answered is not waited for.
  function awaitAnswers(port) {
    const state = { owed: 0, at: 0, answers: false };
    port.addEventListener("message", () => Object.assign(state, { owed: Math.max(0, state.owed - 1), answers: true }));
    port.postMessage = new Proxy(port.postMessage, {
      apply(post, self, values) {
        Object.assign(state, { owed: isOwing(state) ? state.owed + 1 : 1, at: Date.now() });
        return post.apply(self, values);
      },
    });
    workers.push(state);
  }
  const isOwing = ({ owed, at, answers }) => answers && owed > 0 && Date.now() < at + LONGEST_TIMER;
  for (const name of ["Worker", "SharedWorker"].filter((name) => window[name])) {
    window[name] = new Proxy(window[name], {
      construct(...how) {
        const worker = Reflect.construct(...how);
        awaitAnswers(worker.port ?? worker);
        return worker;
      },
    });
  }

  const isEnding = (animation) =>
    animation.playState === "running" && animation.effect?.getComputedTiming().endTime <= 1000;

  window[Symbol.for("sidekick")] = {
    // Answers after the next frame, so that a slow machine does not pass for a quiet page. A hidden tab draws none.
    async activity(since) {
      const before = changes;
      await new Promise((resolve) => (onFrame(resolve), wait(resolve, 50)));
      const timers = [...armed.values()].filter(({ at }) => at >= since);
      return {
        waiting: document.readyState === "loading" || timers.some(({ delay }) => !(delay > LONGEST_TIMER)) || workers.some((one) => one.at >= since && isOwing(one)),
        saving: timers.length > 0,
        moving: changes > before || document.getAnimations().some(isEnding),
        hasResponded: rewrittenAt >= since,
      };
    },
  };
})();
