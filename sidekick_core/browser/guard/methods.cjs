// What Sidekick asks the companion for the guard, the live screen and the logins.
const live = require("../runtime/live.cjs");
const { maskedScreenshot, scrub } = require("../runtime/secrets.cjs");

exports.guardMethods = (open, find, describe, overview) => ({
  allow: () => open().holding.allow(),

  release: () => open().release(),

  drop: () => open().holding.drop(),

  async picture({ marked, sender }) {
    const { page } = open().current;
    const element = sender ? open().holding.watch?.element : marked === null ? null : await find(marked);
    const outline = await element?.evaluateHandle((target) => {
      target.scrollIntoView({ block: "center", behavior: "instant" });
      const look = { outline: "4px solid #e11d48", outlineOffset: "3px" };
      return target.animate([look, look], { duration: 20000 });
    });
    try {
      return await maskedScreenshot(page);
    } finally {
      await outline?.evaluate((animation) => animation.cancel());
    }
  },

  async screen({ after }) {
    const { data, ...frame } = (await live.latestFrame(open().current.page)) ?? {};
    return { ...scrub(overview()), frame: data && frame.number !== after ? { ...frame, jpeg: data.toString("base64") } : null };
  },

  // The user may do by hand what was held back, so that must not be sent as well.
  hand({ events }) {
    if (events.some(({ type }) => ["down", "key", "dialog"].includes(type))) {
      open().holding.drop();
      open().holding.watch = null;
    }
    if (events.some(({ type, key }) => type === "down" || key === "Enter")) {
      open().holding.allow();
      open().holding.refused.clear();
    }
    return live.handle(open(), events);
  },

  storage: () => open().context.storageState({ indexedDB: true }),

  restore: ({ state }) => open().context.setStorageState(state),

  async changeLogins({ add, forget }) {
    const isForgotten = (host) => forget.some((site) => `.${host}`.endsWith(`.${site}`));
    const { cookies, origins } = await open().context.storageState({ indexedDB: true });
    for (const { domain } of cookies) if (isForgotten(domain)) await open().context.clearCookies({ domain });
    for (const { origin } of origins) {
      if (!isForgotten(new URL(origin).hostname)) continue;
      await (await open().current.session).send("Storage.clearDataForOrigin", { origin, storageTypes: "all" });
    }
    await open().context.addCookies(add);
  },
});
