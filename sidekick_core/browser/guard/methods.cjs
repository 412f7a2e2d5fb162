// What Sidekick asks the companion for the guard, the live screen and the logins.
const live = require("../runtime/live.cjs");
const logins = require("../runtime/logins.cjs");
const { markFields, maskControl, maskValue, scrub } = require("../runtime/secrets.cjs");
const { controlAt, inPage, onElement, sleep, within } = require("../runtime/tabs.cjs");
const { endpointOf } = require("./answers.cjs");
const { contentsOf, judge } = require("./requests.cjs");
const { pictures, summarise } = require("./summary.cjs");

const SAVE_PATIENCE = 10000;

const isChange = ({ kind, answer }) => ["unknown", "change"].includes(kind) && answer !== "refused";
const told = ({ kind, deed, type, answer = "", status = 0, ...request }) => ({ endpoint: endpointOf(request), kind, deed, answer, status, is_form: type === "Document" });

exports.guardMethods = (open, find, overview) => {
  let subject = null; // the control of the last card
  let frame = null; // and where it stood

  return {
    beginStep: ({ consent, continues }) => open().holding.beginStep(consent, continues),

    endStep: () => open().holding.endStep(),

    release: ({ consent }) => open().release(consent),

    discard: () => open().discard(),

    // For the card of a control, or with no selector for that of the held requests.
    async summary({ selector, click, action, money }) {
      const { holding, current } = open();
      const { page } = current;
      await markFields(page);
      const target = selector === null ? holding.watch?.element : await find(selector);
      const isGone = !(await target?.evaluate((same) => same.isConnected).catch(() => false));
      const body = await page.evaluateHandle(() => document.body);
      subject = isGone ? body : selector ? await controlAt(target, click) : target;
      const summary = await summarise(page, subject, money);
      frame = await subject.ownerFrame();
      const requests = selector === null ? holding.listed() : [];
      for (const request of requests) request.isListed = true;
      const forms = action ? [judge({ method: "POST", url: action, body: "", type: "Document" })] : [];
      return scrub({
        ...maskControl(summary),
        is_gone: isGone,
        deeds: [...requests, ...forms].map(({ deed }) => deed).filter(Boolean),
        carried: requests.flatMap(contentsOf).map(([name, value]) => [name, maskValue(name, value)]),
      });
    },

    picture: ({ lines }) => pictures(open().current.page, subject, lines),

    // How the step's requests were answered. For a step that commits, `name` is that of its control.
    async outcome({ name }) {
      const { holding, current } = open();
      const commits = name !== null && !current.dialog;
      const waited = !current.dialog && (commits || holding.step.consent !== "") && (await holding.answers.wait(holding.step.at, commits));
      const objections = commits ? await within(3000, inPage(frame?.isDetached() === false ? frame : current.page.mainFrame(), "objections", name), {}) : {};
      const { at, requests, stored } = holding.step;
      return scrub({ ...objections, sent: holding.answers.since(at).map(told), at, requests, waited, has_stored: stored.has("indexeddb") });
    },

    // Whether the page at `site` has saved something since then. It `waits` for a save that the page has set a timer for.
    async hasSaved({ site, since, waits }) {
      const { holding, current } = open();
      const isSave = (request) => isChange(request) && URL.parse(request.place ?? request.origin)?.host === site && !request.isByHand;
      const hasSaved = () => holding.answers.since(since).some(isSave);
      const isSaving = async () => (await within(250, inPage(current.page.mainFrame(), "activity", since), {})).saving;
      const end = Date.now() + SAVE_PATIENCE;
      while (waits && !hasSaved() && Date.now() < end && (await isSaving())) await sleep(50);
      if (waits) await open().settle();
      await holding.answers.wait(since, false, SAVE_PATIENCE);
      return hasSaved();
    },

    // What the user sent since then, through the live screen or in the browser's own window.
    async byHand({ since, has_card: hasCard }) {
      const { holding, current } = open();
      if (holding.pressedAt < since) return { sent: [], pressed: false };
      await holding.answers.wait(since, true, 5000);
      const pressed = hasCard && !current.dialog && subject !== null && (await within(1000, onElement(subject, "pressedAt"), 0)) > since;
      return scrub({ sent: holding.answers.since(since).filter(isChange).map(told), pressed });
    },

    async screen({ after }) {
      const { data, ...latest } = (await live.latestFrame(open().current.page)) ?? {};
      return { ...scrub(overview()), frame: data && latest.number !== after ? { ...latest, jpeg: data.toString("base64") } : null };
    },

    hand({ events }) {
      const isPress = events.some(({ type, key }) => type === "down" || type === "dialog" || key === "Enter");
      if (isPress || events.some(({ type }) => type === "key")) open().holding.giveWay(isPress);
      return live.handle(open(), events);
    },

    // A page may keep a change in its storage until it is sent, so that is not saved while one may yet be declined.
    async storage({ thorough }) {
      const { holding, context } = open();
      const isWithheld = holding.held.length > 0 || holding.step.isRunning;
      return isWithheld ? { cookies: await context.cookies(), origins: [], is_partial: true } : logins.storage(open(), thorough);
    },

    changeLogins: (changes) => logins.change(open(), changes),
  };
};
