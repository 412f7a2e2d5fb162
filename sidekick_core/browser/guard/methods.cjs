// What Sidekick asks the companion for the guard, the live screen and the logins.
const live = require("../runtime/live.cjs");
const logins = require("../runtime/logins.cjs");
const { markFields, maskControl, maskValue, maskedScreenshot, scrub } = require("../runtime/secrets.cjs");
const { inPage, loadedFrames, within } = require("../runtime/tabs.cjs");
const { endpointOf } = require("./answers.cjs");
const { contentsOf, judge } = require("./requests.cjs");

const PICTURE = { width: 860, height: 560, leastWidth: 520, leastHeight: 240, margin: 20 };

const onControl = (element, method, argument) =>
  element.evaluate((control, [name, value]) => window[Symbol.for("sidekick")][name](control, value), [method, argument]);
const told = ({ kind, deed, type, answer = "", status = 0, ...request }) => ({ endpoint: endpointOf(request), kind, deed, answer, status, is_form: type === "Document" });

async function cropAround(page, element) {
  const [part, box, screen] = [await onControl(element, "crop", PICTURE), await element.boundingBox(), await page.evaluate(() => [innerWidth, innerHeight])];
  if (!box) return undefined;
  const span = (start, length, least, most) => {
    const size = Math.min(most, Math.max(least, length + 2 * PICTURE.margin));
    return [Math.max(0, Math.min(most - size, start + length / 2 - size / 2)), size];
  };
  const [x, width] = span(box.x + part.x, part.width, PICTURE.leastWidth, screen[0]);
  const [y, height] = span(box.y + part.y, part.height, PICTURE.leastHeight, screen[1]);
  return { x, y, width, height };
}

exports.guardMethods = (open, find, _describe, overview) => {
  let subject = null; // the control of the last card
  let frame = null; // and where it stood
  let handAt = 0;

  return {
    beginStep({ by_rule: byRule }) {
      open().holding.step = { at: Date.now(), byRule, requests: 0 };
    },

    allow: () => open().holding.allow(),

    release: () => open().release(),

    drop: () => open().holding.drop(),

    // For the card of a control, or with no selector for that of the held requests.
    async summary({ selector, click, action, money }) {
      const { holding, current } = open();
      const { page } = current;
      await markFields(page);
      const target = selector === null ? holding.watch?.element : await find(selector);
      const isGone = !(await target?.evaluate((same) => same.isConnected).catch(() => false));
      const body = await page.evaluateHandle(() => document.body);
      const resolve = (same, click) => window[Symbol.for("sidekick")][click ? "clicked" : "fieldOf"](same);
      subject = isGone ? body : selector ? await target.evaluateHandle(resolve, click) : target;
      const summary = await onControl(subject, "summarise", money);
      // A payment frame's order stands in the page around it.
      frame = await subject.ownerFrame();
      if (frame !== page.mainFrame()) summary.lines.unshift(...(await onControl(body, "summarise", money)).lines);
      const requests = selector === null ? holding.held : [];
      const forms = action ? [judge({ method: "POST", url: action, body: "", type: "Document" })] : [];
      return scrub({
        ...maskControl(summary),
        is_gone: isGone,
        deeds: [...summary.deeds, ...[...requests, ...forms].map(({ deed }) => deed)].filter(Boolean),
        choices: selector === null || summary.closesMenu ? holding.choices : [],
        carried: requests.flatMap(contentsOf).map(([name, value]) => [name, maskValue(name, value)]),
      });
    },

    async picture() {
      const { page } = open().current;
      if (await subject.evaluate((same) => same.matches("html, body"))) return maskedScreenshot(page);
      const inEachFrame = (method) => Promise.all(loadedFrames(page).map((one) => within(1000, inPage(one, method))));
      await inEachFrame("beforePicture");
      try {
        return await maskedScreenshot(page, { clip: await cropAround(page, subject), quality: 80 });
      } finally {
        await inEachFrame("afterPicture");
      }
    },

    // How the step's requests were answered. For a step that commits, `name` is that of its control.
    async outcome({ name }) {
      const { holding, current } = open();
      const commits = name !== null && !current.dialog;
      const waited = commits && (await holding.answers.wait(holding.step.at));
      const objections = commits ? await within(3000, inPage(frame?.isDetached() === false ? frame : current.page.mainFrame(), "objections", name), {}) : {};
      const { at, requests, wasStopped } = holding.step;
      return scrub({ ...objections, sent: holding.answers.since(at).map(told), requests, waited, was_held: Boolean(wasStopped || holding.held.length) });
    },

    // What the user sent since then, through the live screen or in the browser's own window.
    async byHand({ since, has_card: hasCard }) {
      const { holding, current } = open();
      if (handAt > since) await holding.answers.wait(since, 5000);
      const sent = holding.answers.since(since).filter(({ kind, answer }) => ["unknown", "write", "near basket", "change"].includes(kind) && answer !== "refused");
      const canAsk = !current.dialog && (hasCard || sent.length > 0);
      const presses = canAsk ? await Promise.all(loadedFrames(current.page).map((one) => within(1000, inPage(one, "pressedAt"), 0))) : [];
      // In a window, a press that led to another page has left no other trace.
      const isUsers = Math.max(handAt, current.page.viewportSize() ? 0 : current.loadedAt, ...presses) > since;
      const pressed = canAsk && hasCard && subject !== null && (await within(1000, onControl(subject, "pressedAt"), 0)) > since;
      return scrub({ sent: isUsers ? sent.map(told) : [], pressed });
    },

    async screen({ after }) {
      const { data, ...latest } = (await live.latestFrame(open().current.page)) ?? {};
      return { ...scrub(overview()), frame: data && latest.number !== after ? { ...latest, jpeg: data.toString("base64") } : null };
    },

    hand({ events }) {
      const isPress = events.some(({ type, key }) => type === "down" || type === "dialog" || key === "Enter");
      if (isPress || events.some(({ type }) => type === "key")) open().holding.giveWay(isPress);
      if (isPress) handAt = Date.now();
      return live.handle(open(), events);
    },

    storage: ({ thorough }) => logins.storage(open(), thorough),

    changeLogins: (changes) => logins.change(open(), changes),
  };
};
