// A control's words can hide what it does, so what an unapproved action sends is checked on its way out of the
// browser, whichever frame or worker sends it. A held request stays pending: to the page, the network is slow. On
// approval that very request goes on, so the action is not done again and the page's own next steps follow.
const { Answers, endpointOf } = require("./answers.cjs");
const { judge, shapeOf } = require("./requests.cjs");

const AFTERMATH = 2500; // a frame, a worker or a delayed save may send a while after the page has gone quiet
const LATE = 6000; // until then, a request that plainly changes something is still the action's doing
const MOST_REMEMBERED = 2000;

const contentOf = ({ method, url, body }) => `${method} ${url} ${body}`;

class Holding {
  // `tell` takes a note for the worker.
  constructor(tell) {
    this.tell = tell;
    this.watch = null; // the last action: its tab and control, what it excuses, and when it ended
    this.step = { at: 0, byRule: false, requests: 0 };
    this.choices = []; // what was pressed in a menu that has sent nothing yet
    this.held = [];
    this.refused = new Set(); // pages retry what failed
    this.routine = new Set(); // what pages send by themselves
    this.deliberateAt = 0;
  }

  async start(browser) {
    this.session = await browser.newBrowserCDPSession();
    this.answers = new Answers(this.session);
    const isAnswer = (event) => "responseStatusCode" in event || "responseErrorReason" in event;
    this.session.on("Fetch.requestPaused", (event) => (isAnswer(event) ? this.answers.receive(event) : this.check(event)));
    await this.session.send("Fetch.enable", { patterns: ["Document", "XHR", "Fetch", "Ping"].map((resourceType) => ({ resourceType })) });
  }

  check({ requestId, resourceType, request: { method, url, headers, postDataEntries = [] } }) {
    const body = Buffer.concat(postDataEntries.map((part) => Buffer.from(part.bytes ?? "", "base64"))).toString();
    const request = { requestId, type: resourceType, method, url, body, origin: headers.Origin };
    Object.assign(request, judge(request));
    this.step.requests++;
    if (!this.holds(request)) return this.refused.has(contentOf(request)) ? this.fail(request) : this.pass(request);
    if (request.type !== "Document") return this.held.push(request);
    // No page can be read while it waits for the next one. So a form stays unsent, and its control asks from now on.
    this.fail(request);
    this.drop();
    this.markSender([request]);
    this.step.wasStopped = true;
    this.tell("This sends a form, which was held back. Repeat the action to ask the user's approval.");
  }

  holds(request) {
    const { kind, type } = request;
    if (kind === "read") return false;
    request.isRoutine = kind !== "change" && type !== "Document" && this.routine.has(shapeOf(request));
    if (request.isRoutine) return false;
    if (this.held.some((one) => endpointOf(one) === endpointOf(request))) return true;
    const age = Date.now() - (this.watch?.endedAt ?? Infinity);
    const lasts = kind === "change" || kind === "write" || type === "Document" ? LATE : AFTERMATH;
    if (this.watch && (age < lasts || (this.watch.leftMenuOpen && !this.watch.isApproved))) return this.objects(request);
    if (Date.now() > this.deliberateAt + LATE && !this.refused.has(contentOf(request))) {
      if (this.routine.size === MOST_REMEMBERED) this.routine.delete(this.routine.values().next().value);
      this.routine.add(shapeOf(request));
    }
    return false;
  }

  objects({ kind, deed, type }) {
    const { isApproved, byRule, excused, sendsForm, formDeeds } = this.watch;
    const isDeed = Boolean(deed) && !(type === "Document" && formDeeds.includes(deed));
    // The user approves all that follows. A rule allows only changes that name no deed.
    if (isApproved) return byRule && isDeed;
    return type === "Document" ? !sendsForm || isDeed : !excused.includes(kind);
  }

  // Resolves to whether the page was still waiting for it.
  pass(request) {
    const interceptResponse = request.kind !== "read" && !request.isRoutine;
    if (interceptResponse) this.answers.expect(request);
    const lost = () => (this.answers.forget(request), false);
    return this.session.send("Fetch.continueRequest", { requestId: request.requestId, interceptResponse }).then(() => true, lost);
  }

  fail({ requestId }) {
    this.session.send("Fetch.failRequest", { requestId, errorReason: "Aborted" }).catch(() => {});
  }

  // The control asks before its next press. A field is typed in afresh, and so needs no mark.
  markSender(requests) {
    const mark = (control, deeds) => window[Symbol.for("sidekick")].markSender(control, deeds);
    if (!this.watch?.isTyping) this.marking = this.watch?.element.evaluate(mark, requests.map(({ deed }) => deed)).catch(() => {});
  }

  has(request) {
    return this.held.some(({ method, url }) => method === request.method?.() && url === request.url().split("#")[0]);
  }

  // `watch` comes from asking.py.
  async aim(element, tab, watch) {
    const place = (control) => window[Symbol.for("sidekick")].aimAt(control);
    const { isSender, isInMenu, leavesMenu } = await element.evaluate(place);
    // What a menu saves as it closes is not excused by whichever control closes it.
    this.watch = { ...watch, ...(leavesMenu && { excused: [] }), element, tab, isInMenu };
    if (isInMenu && watch.choice) this.choices.push(watch.choice);
    else if (!isInMenu && !leavesMenu) this.choices = [];
    if (!watch.isApproved) return;
    this.allow();
    if (isSender) this.refused.clear();
  }

  end() {
    const { watch } = this;
    if (!watch || watch.endedAt) return;
    watch.endedAt = Date.now();
    // Such a menu may close at any time, as when the pointer leaves it.
    const isOpen = (control) => control.checkVisibility({ visibilityProperty: true });
    if (watch.isInMenu) watch.element.evaluate(isOpen).then((open) => (watch.leftMenuOpen = open), () => {});
  }

  // The action was approved.
  allow() {
    if (this.watch) this.watch = { ...this.watch, isApproved: true, byRule: this.step.byRule, endedAt: undefined };
    this.choices = [];
    this.deliberateAt = Date.now();
  }

  // The user may do by hand what was held back, so that must not be sent as well.
  giveWay(isPress) {
    this.drop();
    this.watch = null;
    if (!isPress) return;
    this.allow();
    this.refused.clear();
  }

  // Resolves to whether anything was sent. Of a request and its retries, only one goes.
  async release() {
    const { watch } = this;
    const sent = new Set();
    const requests = this.held.splice(0);
    this.allow();
    for (const request of requests) {
      if (sent.has(contentOf(request))) this.fail(request);
      else if (await this.pass(request)) sent.add(contentOf(request));
    }
    if (sent.size) return true;
    Object.assign(this, { watch, held: requests });
    this.drop();
    return false;
  }

  // Returns whether there was anything to drop.
  drop() {
    const requests = this.held.splice(0);
    for (const request of requests) {
      this.refused.add(contentOf(request));
      this.fail(request);
    }
    if (requests.length) this.markSender(requests);
    return requests.length > 0;
  }

  // What the next page sends as it loads is not the action's doing.
  leave(tab) {
    if (this.watch && this.watch.tab !== tab) return;
    if (this.drop()) this.tell("A request was held back, and the page went on without it. If it was needed, redo that action with irreversible.");
    this.watch = null;
    this.choices = [];
    this.refused.clear();
  }
}

module.exports = { Holding, endpointOf };
