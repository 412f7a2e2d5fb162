// What a request does, judged by its own names. Programmers name things in English, whatever the page's language.
const kind = (...lists) => new RegExp(`^(?:${lists.join(" ").replaceAll(" ", "|")})(?:e?s)?$`);
// Verbs, and never plural: a post to /searches or /lists makes one.
const READING = /^(get|list|search|find|fetch|load|lookup|query|queries|suggest|autocomplete|filter|validate|calculate|convert|translate)$/;
const WRITING = kind("create save set update delete remove add");
const READABLE = kind(
  "result suggestion typeahead availability price pricing quote preview detail info facet recommendation",
  "inventory stock count poll ping heartbeat geocode",
);
const DEED = kind(
  "order purchase buy pay payment charge checkout book booking reserve reservation subscribe unsubscribe subscription",
  "send message mail comment reply post publish apply application destroy cancel transfer transaction donate donation",
  "pledge bid signup register submit confirm complete invite vote",
);
const BASKET = "cart basket bag trolley wishlist";
const CONSENT = "consent\\w* cookie gdpr ccpa cmp privacy";
const SESSION = "login signin auth oauth token captcha recaptcha csrf";
const TELEMETRY = "log logging collect track tracking analytic telemetry metric stat beacon pixel rum impression sentry";
const ASIDE = kind(BASKET, CONSENT, SESSION, TELEMETRY);
// These stand for harmless things wherever they come in a name. The others only do so at its end.
const HARMLESS_AREA = kind(BASKET, CONSENT, "analytic telemetry captcha recaptcha");
const QUERY_KEY = /^(q|query|keywords?|search\w*|\w*filters?|\w*facets?|sort\w*|page_?(no|num\w*|size|index)|cursor)$/i;
const PAGING_KEY = /^(paged?|offset)$/;
const REPORT_KEY = /^((anonymous|distinct)_?id|sentry_key)$/i;
// The hosts and paths of well-known trackers.
const TRACKER = /^[^/]*\b(analytics|telemetry|metrics|stats|rum|logs?|doubleclick|googlesyndication|sentry|clarity|hotjar)[.-]|\/b\/ss\/|\/tr\/?$/;
const OPERATION_KEY = /^(operation_?name|\w*friendly_name|rpcids|_?method|(\w+-)?(action|ajax)|op|cmd)$/i;

const wordsOf = (name) => name.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase().match(/[a-z]+/g) ?? [];

// The top-level values of each call in a body, which may be JSON, a batch of JSON, or a form.
function callsIn(body) {
  try {
    const calls = [JSON.parse(body)].flat().filter((call) => call?.constructor === Object);
    return calls.length ? calls : [{}];
  } catch {
    return [Object.fromEntries(new URLSearchParams(body))];
  }
}

// "harmless", "commits" or nothing. The last telling word decides: /checkout/cart/add, but /cart/7/checkout.
function byName(names) {
  const parts = names.map(wordsOf).filter((words) => words.some((word) => word.length > 1));
  const last = parts.at(-1) ?? [];
  if (READING.test(last[0]) && !last.some((word) => ["and", "or"].includes(word))) return "harmless";
  const writes = last.some((word) => WRITING.test(word));
  if (!writes && [READING, READABLE, ASIDE].some((words) => words.test(last.at(-1)))) return "harmless";
  for (const words of parts.toReversed()) {
    if (words.some((word) => DEED.test(word))) return "commits";
    if (words.some((word) => HARMLESS_AREA.test(word))) return "harmless";
  }
  return last.some((word) => /^(delete|remove)$/.test(word)) ? "commits" : "";
}

function judgeCall(method, url, call) {
  const values = { ...Object.fromEntries(url.searchParams), ...call };
  const keys = Object.keys(values);
  const operations = keys.filter((key) => OPERATION_KEY.test(key) && typeof values[key] === "string").map((key) => values[key]);
  const graph = typeof values.query === "string" && values.query.includes("{") ? values.query : "";
  const mutation = /(?:^|[\n}])\s*mutation\b[^{]*\{\s*(?:\w+\s*:\s*)?(\w+)/.exec(graph)?.[1] ?? operations.find((name) => /Mutation$/.test(name));
  if (graph && !mutation) return "harmless";
  const names = mutation ? [mutation.replace(/Mutation$/, "")] : [...url.pathname.replace(/\/$/, "").split("/"), ...operations];
  const named = byName(names);
  if (mutation || method !== "POST") {
    // It changes something, so only a basket or the like is excused.
    const isAside = wordsOf(names.join(" ")).some((word) => HARMLESS_AREA.test(word)) || ASIDE.test(wordsOf(names.at(-1)).at(-1));
    return named === "harmless" && isAside ? "harmless" : "commits";
  }
  if (named) return named;
  const isEvent = Array.isArray(values.events) || ("event" in values && "properties" in values);
  const isReport = keys.some((key) => REPORT_KEY.test(key)) || isEvent || TRACKER.test(url.host + url.pathname);
  const writes = wordsOf(names.at(-1)).some((word) => WRITING.test(word));
  const isQuery = ([key, value]) => QUERY_KEY.test(key) || (PAGING_KEY.test(key) && /^\d+$/.test(JSON.stringify(value).replaceAll('"', "")));
  return isReport || (!writes && Object.entries(call).some(isQuery)) ? "harmless" : "unknown";
}

// "harmless" for a read, telemetry, consent, a sign-in or a basket; "commits" if it says so; otherwise "unknown".
function judge({ method, url, body, type, origin }) {
  if (/^(GET|HEAD|OPTIONS)$/.test(method)) return "harmless";
  // A form carries all of a page's fields, so a search box among them says nothing.
  const calls = type === "Document" ? [{}] : callsIn(body);
  const verdicts = calls.map((call) => judgeCall(method, new URL(url), call));
  if (verdicts.includes("commits")) return "commits";
  const isBeaconAway = type === "Ping" && new URL(url).origin !== origin;
  return verdicts.includes("unknown") && !isBeaconAway ? "unknown" : "harmless";
}

// What stays the same each time that a page polls or reports: all but counters, times and tokens.
const shapeOf = ({ method, url, body }) => `${method} ${url} ${body.slice(0, 2000)}`.replace(/(?=[\w-]{16})[\w-]*\d[\w-]*|\d{3,}/g, "0");

module.exports = { judge, shapeOf };
