// A control's words can hide what it does, so what an unapproved action sends is checked on its way out of the
// browser, whichever frame or worker sends it. A held request stays pending: to the page, the network is slow. On
// approval that very request goes on, so the action is not done again and the page's own next steps follow.
const { judge, shapeOf } = require("./requests.cjs");

const AFTERMATH = 1000; // a frame or a worker may send a moment after the page has gone quiet
const LATE = 6000; // until then, a request that plainly commits is still the action's doing
const MOST_REMEMBERED = 2000;

const endpointOf = ({ method, url }) => `${method} ${url.split("?")[0]}`;
const contentOf = ({ method, url, body }) => `${method} ${url} ${body}`;

class Holding {
  // `tell` takes a note for the worker.
  constructor(tell) {
    this.tell = tell;
    this.watch = null; // the unapproved action: its tab and control, what to hold, and when it ended
    this.held = [];
    this.refused = new Set(); // pages retry what failed
    this.routine = new Set(); // what pages send by themselves
    this.deliberateAt = 0;
  }

  async start(browser) {
    this.session = await browser.newBrowserCDPSession();
    this.session.on("Fetch.requestPaused", (event) => this.check(event));
    await this.session.send("Fetch.enable", { patterns: ["Document", "XHR", "Fetch", "Ping"].map((resourceType) => ({ resourceType })) });
  }

  check({ requestId, resourceType, request: { method, url, headers, postDataEntries = [] } }) {
    const body = Buffer.concat(postDataEntries.map((part) => Buffer.from(part.bytes ?? "", "base64"))).toString();
    const request = { requestId, type: resourceType, method, url, body, origin: headers.Origin };
    if (!this.holds(request)) return this.refused.has(contentOf(request)) ? this.fail(request) : this.pass(request);
    if (request.type !== "Document") return this.held.push(request);
    // No page can be read while it waits for the next one. So a form stays unsent, and its control asks from now on.
    this.fail(request);
    this.drop();
    this.markSender();
    this.tell("This sends a form, which was held back. Repeat the action to ask the user's approval.");
  }

  holds(request) {
    const verdict = judge(request);
    if (verdict === "harmless" || (verdict === "unknown" && this.routine.has(shapeOf(request)))) return false;
    if (this.held.some((one) => endpointOf(one) === endpointOf(request))) return true;
    const { forms, requests = [], endedAt = Infinity } = this.watch ?? {};
    const age = Date.now() - endedAt;
    if (request.type === "Document") return forms && age < LATE;
    if (this.watch && age < AFTERMATH) return requests.includes(verdict);
    if (verdict === "commits") return age < LATE && requests.includes(verdict);
    if (Date.now() > this.deliberateAt + LATE && !this.refused.has(contentOf(request))) {
      if (this.routine.size === MOST_REMEMBERED) this.routine.delete(this.routine.values().next().value);
      this.routine.add(shapeOf(request));
    }
    return false;
  }

  // Resolves to whether the page was still waiting for it.
  pass({ requestId }) {
    return this.session.send("Fetch.continueRequest", { requestId }).then(() => true, () => false);
  }

  fail({ requestId }) {
    this.session.send("Fetch.failRequest", { requestId, errorReason: "Aborted" }).catch(() => {});
  }

  markSender() {
    this.marking = this.watch?.element.evaluate((control) => void window[Symbol.for("sidekick")].senders.add(control)).catch(() => {});
  }

  has(request) {
    return this.held.some(({ method, url }) => method === request.method?.() && url === request.url().split("#")[0]);
  }

  async aim(element, tab, watch) {
    if (watch) return void (this.watch = { ...watch, element, tab });
    this.allow();
    if (await element.evaluate((same) => window[Symbol.for("sidekick")].senders.has(same))) this.refused.clear();
  }

  end() {
    if (this.watch) this.watch.endedAt ??= Date.now();
  }

  // The user approved an action, or acts in person.
  allow() {
    this.watch = null;
    this.deliberateAt = Date.now();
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
    if (requests.length) this.markSender();
    return requests.length > 0;
  }

  // What the next page sends as it loads is not the action's doing.
  leave(tab) {
    if (this.watch && this.watch.tab !== tab) return;
    if (this.drop()) this.tell("A request was held back, and the page went on without it. If it was needed, redo that action with irreversible.");
    this.watch = null;
    this.refused.clear();
  }
}

module.exports = { Holding, endpointOf };
