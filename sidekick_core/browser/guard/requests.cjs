// What a request is, by its method, its destination and its own names, which programmers write in English whatever the
// page's language. A name may add caution. It excuses a request only where the control agrees (see commits.py).
const oneOf = (...lists) => new RegExp(`^(?:${lists.join(" ").replaceAll(" ", "|")})(?:e?s)?$`);
// Verbs, and never plural: a post to /searches or /lists makes one.
const READING = /^(get|list|search|find|fetch|load|lookup|query|queries|suggest|autocomplete|filter|validate|calculate|convert|translate)$/;
const WRITING = oneOf("create save set update add edit");
// What a site works out, and what it stores: a post to /details may read them or save them.
const WORKED_OUT = oneOf("result suggestion typeahead quote facet recommendation geocode ping heartbeat captcha recaptcha csrf");
const STORED = oneOf("availability price pricing preview detail info inventory stock count poll refresh login signin");
const DEEDS = {
  delete: oneOf("delete remove destroy purge cancel unsubscribe"),
  pay: oneOf("order purchase buy pay payment charge book booking reserve reservation subscribe subscription transfer transaction donate donation pledge bid"),
  send: oneOf("send message mail comment reply post publish invite"),
  submit: oneOf("apply application signup register submit confirm complete finalize finalise vote"),
  checkout: oneOf("checkout"),
};
const BASKET = oneOf("cart basket bag trolley wishlist");
const BASKET_WORK = oneOf("add update change set remove delete clear to from item line entry entries product quantity qty current mine js json php");
const CONSENT = oneOf("consent\\w* cookie gdpr ccpa cmp privacy");
const TELEMETRY = oneOf("log logging collect track tracking event metric stat impression");
const ONLY_TELEMETRY = oneOf("analytic telemetry beacon pixel rum sentry");
const QUERY_KEY = /^(q|query|keywords?|search\w*|\w*filters?|\w*facets?|sort\w*|page_?(no|num\w*|size|index)|cursor)$/i;
const PAGING_KEY = /^(paged?|offset)$/;
const REPORT_KEY = /^((anonymous|distinct)_?id|sentry_key)$/i;
// The hosts and paths of well-known trackers.
const TRACKER = /^[^/]*\b(analytics|telemetry|metrics|stats|rum|logs?|doubleclick|googlesyndication|sentry|clarity|hotjar)[.-]|\/b\/ss\/|\/tr\/?$/;
const RECORD = /[a-z]s\/(\d+|[\da-f-]{24,})(\/|$)/i;
const OPERATION_KEY = /^(operation_?name|\w*friendly_name|rpcids|_?method|(\w*[-_])?(action|ajax)|op|cmd)$/i;

const wordsOf = (name) => name.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase().match(/[a-z]{2,}/g) ?? [];
const has = (words, kind) => words.some((word) => kind.test(word));
const deedIn = (words) => Object.keys(DEEDS).find((deed) => has(words, DEEDS[deed])) ?? "";
// Near enough to tell a site's own hosts from a third party's. Under "co.uk" all count as its own, which is stricter.
const siteOf = (address) => URL.parse(address ?? "")?.hostname.split(".").slice(-2).join(".");
const isElsewhere = ({ url, origin }) => Boolean(siteOf(origin)) && siteOf(url) !== siteOf(origin);

// The top-level values of each call in a body, which may be JSON, a batch of JSON, or a form in either encoding.
function callsIn(body) {
  try {
    const calls = [JSON.parse(body)].flat().filter((call) => call?.constructor === Object);
    return calls.length ? calls : [{}];
  } catch {
    return [Object.fromEntries(formFields(body))];
  }
}

function formFields(body) {
  if (!body.startsWith("--")) return [...new URLSearchParams(body)];
  const parts = body.split(body.slice(0, body.indexOf("\r\n")));
  const fields = parts.map((part) => /; name="([^"]*)"(?:; filename="([^"]*)")?[^]*?\r\n\r\n([^]*)\r\n$/.exec(part));
  return fields.filter(Boolean).map(([, name, file, value]) => [name, file ?? value]);
}

// The whole of what follows the basket's name must be work on its lines: /cart/items/7, but not /cart/finalize.
function basketWork(parts) {
  const from = parts.findLastIndex((words) => has(words, BASKET));
  if (from < 0) return "";
  return parts.slice(from).flat().every((word) => BASKET.test(word) || BASKET_WORK.test(word)) ? "basket" : "near basket";
}

function isReport(request, values, last) {
  const url = new URL(request.url);
  const isEvent = "event" in values && "properties" in values;
  if (isEvent || has(Object.keys(values), REPORT_KEY) || ONLY_TELEMETRY.test(last.at(-1))) return true;
  // A site's own /log or /events may be a timesheet or a calendar, unless it is sent with no care for the answer.
  const isNamed = TELEMETRY.test(last.at(-1)) || Array.isArray(values.events) || TRACKER.test(url.host + url.pathname);
  const isBeacon = request.type === "Ping";
  return (isNamed && (isBeacon || isElsewhere(request) || typeof values.event === "string")) || (isBeacon && isElsewhere(request));
}

function judgeCall(request, call) {
  const url = new URL(request.url);
  const values = { ...Object.fromEntries(url.searchParams), ...call };
  const operations = Object.keys(values).filter((key) => OPERATION_KEY.test(key) && typeof values[key] === "string").map((key) => values[key]);
  const graph = typeof values.query === "string" && values.query.includes("{") ? values.query : "";
  const mutation = /(?:^|[\n}])\s*mutation\b[^{]*\{\s*(?:\w+\s*:\s*)?(\w+)/.exec(graph)?.[1] ?? operations.find((name) => /Mutation$/.test(name));
  if ((graph && !mutation) || values.grant_type === "refresh_token") return { kind: "read" };
  const names = mutation ? [mutation.replace(/Mutation$/, "")] : [...url.pathname.split("/"), ...operations];
  const parts = names.map(wordsOf).filter((words) => words.length);
  const last = parts.at(-1) ?? [];
  const basket = basketWork(parts);
  if (basket === "basket") return { kind: basket };

  const isPost = request.method === "POST" && !mutation;
  const writes = has(last, WRITING) || has(last, DEEDS.delete) || has(last, /^(and|or)$/);
  if (isPost && !writes && (READING.test(last[0]) || READING.test(last.at(-1)))) return { kind: "query" };
  // What is posted to one record, as in /cards/7/move, may well change it, whatever it carries.
  const query = RECORD.test(url.pathname) ? "lookup" : "query";
  if (isPost && !writes && WORKED_OUT.test(last.at(-1))) return { kind: query };
  // A form carries all of a page's fields, so a search box among them says nothing.
  const isQueryKey = ([key, value]) => QUERY_KEY.test(key) || (PAGING_KEY.test(key) && /^\d+$/.test(JSON.stringify(value).replaceAll('"', "")));
  const isQuery = !writes && request.type !== "Document" && Object.entries(call).some(isQueryKey);
  if (isPost && !writes && STORED.test(last.at(-1))) return { kind: isQuery ? query : "lookup" };
  const paysOnTheWay = has(parts.flat(), DEEDS.pay) ? "pay" : "";
  const deed = request.method === "DELETE" ? "delete" : deedIn(last) || (basket ? "" : paysOnTheWay);
  if (deed) return { kind: "change", deed: basket && deed === "submit" ? "pay" : deed };
  if (basket) return { kind: "near basket" };
  if (has(parts.flat(), CONSENT)) return { kind: "consent" };
  if (isPost && !writes && isReport(request, values, last)) return { kind: "read" };
  if (!isPost || deedIn(parts.flat())) return { kind: "change" };
  if (writes) return { kind: "write" };
  return { kind: isQuery ? query : TELEMETRY.test(last.at(-1)) ? "log" : "unknown" };
}

// From the most harmless to the least. Only a "read" always passes, and a "change" never does.
const KINDS = ["read", "query", "lookup", "log", "basket", "consent", "unknown", "write", "near basket", "change"];

// A request's kind, and the deed that it names, if any. A batch is as grave as its gravest call.
function judge(request) {
  if (/^(GET|HEAD|OPTIONS)$/.test(request.method)) return { kind: "read", deed: "" };
  const gravity = ({ kind, deed }) => KINDS.indexOf(kind) + Boolean(deed);
  const verdicts = callsIn(request.body).map((call) => judgeCall(request, call));
  return { deed: "", ...verdicts.reduce((worst, one) => (gravity(one) > gravity(worst) ? one : worst)) };
}

// What a request carries, as names and values.
function contentsOf({ url, body }) {
  const flat = (name, value) =>
    value && typeof value === "object"
      ? Object.entries(value).flatMap(([key, part]) => flat(Array.isArray(value) ? name : `${name} ${key}`.trim(), part))
      : [[name, String(value ?? "")]];
  let fields;
  try {
    fields = flat("", JSON.parse(body));
  } catch {
    fields = /^--|^[^\s=]+=/.test(body) ? formFields(body) : [["", body]];
  }
  return [...new URL(url).searchParams, ...fields];
}

// What stays the same each time that a page polls or reports: all but counters, times and tokens, or a log's address.
const shapeOf = ({ kind, method, url, body }) =>
  (kind === "log" ? url.split("?")[0] : `${method} ${url} ${body.slice(0, 2000)}`).replace(/(?=[\w-]{16})[\w-]*\d[\w-]*|\d{3,}/g, "0");

module.exports = { contentsOf, isElsewhere, judge, shapeOf };
