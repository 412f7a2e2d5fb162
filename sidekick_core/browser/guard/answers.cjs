// The requests that were let out and may have changed something, with what the site answered to each.
const { isElsewhere } = require("./requests.cjs");

const MOST_KEPT = 200;
const LONGEST_BODY = 100000;
const PATIENCE = 30000;

const endpointOf = ({ method, url }) => `${method} ${url.split("?")[0]}`;
const narrowed = (requests, wanted) => (requests.some(wanted) ? requests.filter(wanted) : requests);
const isSet = (value) => Boolean(value) && (typeof value !== "object" || Object.keys(value).length > 0);

// Many sites answer 200 and refuse in the body. GraphQL may report errors beside a result.
function refusesIn(text) {
  const body = JSON.parse(text);
  const hasResult = Object.values(body.data ?? {}).some(Boolean) || body.ok === true || body.success === true;
  return body.ok === false || body.success === false || /^(error|fail)/i.test(body.status) || (!hasResult && [body.error, body.errors].some(isSet));
}

class Answers {
  constructor(session) {
    this.session = session;
    this.sent = [];
  }

  expect(request) {
    request.answered = new Promise((resolve) => (request.settle = resolve));
    this.sent = [...this.sent.slice(1 - MOST_KEPT), Object.assign(request, { sentAt: Date.now() })];
  }

  forget(request) {
    this.sent = this.sent.filter((one) => one !== request);
  }

  async receive({ requestId, responseStatusCode: status = 0, responseHeaders = [] }) {
    const request = this.sent.findLast((one) => one.requestId === requestId);
    const isJson = responseHeaders.some(({ name, value }) => /^content-type$/i.test(name) && /^application\/([\w.-]+\+)?json/.test(value));
    const refuses = status >= 400 || (isJson && status === 200 && (await this.bodyRefuses(requestId)));
    if (request) {
      // A server that broke down, or a connection that did, may have done the work first.
      Object.assign(request, { status, answer: !status || status >= 500 ? "unknown" : refuses ? "refused" : "accepted" });
      request.settle();
    }
    await this.session.send("Fetch.continueRequest", { requestId }).catch(() => {});
  }

  async bodyRefuses(requestId) {
    try {
      const { body, base64Encoded } = await this.session.send("Fetch.getResponseBody", { requestId });
      return body.length < LONGEST_BODY && refusesIn(Buffer.from(body, base64Encoded ? "base64" : "utf8").toString());
    } catch {
      return false;
    }
  }

  // Of all that was sent since then, the requests that tell how it went: the last try of each of the plainest.
  since(time) {
    const tries = new Map(this.sent.filter(({ sentAt }) => sentAt >= time).map((one) => [endpointOf(one), one]));
    const plainest = narrowed([...tries.values()], ({ kind, type }) => kind === "change" || type === "Document");
    return narrowed(narrowed(plainest, ({ kind }) => kind !== "query"), (one) => !isElsewhere(one));
  }

  // Resolves to whether there was anything to wait for. An unnamed request that stays open beside an answered one is a long poll.
  // So is any unnamed one, unless the action is known to commit.
  async wait(time, commits, patience = PATIENCE) {
    const sent = this.since(time).filter(({ type, kind }) => type !== "Socket" && (commits || kind === "change"));
    const awaited = narrowed(sent, ({ answer, kind }) => answer || kind === "change").filter(({ answer }) => !answer);
    let timer;
    await Promise.race([Promise.all(awaited.map(({ answered }) => answered)), new Promise((resolve) => (timer = setTimeout(resolve, patience)))]);
    clearTimeout(timer);
    for (const request of awaited) request.answer ??= "unknown";
    return awaited.length > 0;
  }
}

module.exports = { Answers, endpointOf };
