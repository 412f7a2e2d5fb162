// What a request is, by its method and its own names, which programmers write in English whatever the page's language.
// Names matter in two ways. One that names a deed adds a card anywhere. One that names a search or a basket spares
// the card for working in the app, and only on a public page (see `excused_requests` in commits.py).
const oneOf = (...lists) => new RegExp(`^(?:${lists.join(" ").replaceAll(" ", "|")})(?:e?s)?$`);
// Verbs, and never plural: a post to /searches or /lists makes one.
const READING = /^(get|list|search|find|fetch|load|lookup|query|queries|suggest|autocomplete|filter|validate|calculate|convert|translate)$/;
const WORKED_OUT = oneOf("result suggestion typeahead quote facet recommendation geocode ping heartbeat captcha recaptcha csrf availability price preview");
const WRITING = oneOf("create save set update add edit sync submit confirm complete vote and or");
const DEEDS = {
  delete: oneOf("delete remove destroy purge cancel unsubscribe"),
  pay: oneOf("order purchase buy pay payment charge book booking reserve reservation subscribe subscription transfer transaction donate donation pledge bid"),
  send: oneOf("send message mail comment reply forward post publish invite apply application signup register"),
  checkout: oneOf("checkout"),
};
const BASKET = oneOf("cart basket bag trolley wishlist");
const BASKET_WORK = oneOf("add update change set remove delete clear to from item line entry entries product quantity qty current mine js json php");
const QUERY_KEY = /^(q|query|keywords?|search\w*|\w*filters?|\w*facets?|sort\w*|page_?(no|num\w*|size|index)|cursor|paged|offset)$/i;
const REPORTING = /\b(analytics?|telemetry|metrics?|stats|rum|logs?|collect|track(ing)?|beacon|pixel|doubleclick|sentry|clarity|hotjar|tr|b\/ss)\b/i;
const RECORD = /[a-z]s\/(\d+|[\da-f-]{24,})(\/|$)/i;
const OPERATION_KEY = /^(operation_?name|\w*friendly_name|rpcids|_?method|(\w*[-_])?(action|ajax)|op|cmd)$/i;

const wordsOf = (name) => name.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase().match(/[a-z]{2,}/g) ?? [];
const has = (words, kind) => words.some((word) => kind.test(word));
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

// Tracking is never asked about, and where a hold applies it is not sent either, so a wrong guess lets nothing out.
function isReport(request, values) {
  const { host, pathname } = new URL(request.url);
  const hasEvents = typeof values.event === "string" || Array.isArray(values.events);
  // A site's own /log may be a timesheet, its events a calendar's, and anybody's beacon a gift, so it takes two signs.
  return [hasEvents, request.type === "Ping", isElsewhere(request), REPORTING.test(host + pathname)].filter(Boolean).length > 1;
}

function judgeCall(request, call) {
  const url = new URL(request.url);
  const values = { ...Object.fromEntries(url.searchParams), ...call };
  const operations = Object.keys(values).filter((key) => OPERATION_KEY.test(key) && typeof values[key] === "string").map((key) => values[key]);
  // GraphQL cannot change anything without its keyword, wherever in the text that stands.
  const document = typeof values.query === "string" ? values.query : "";
  const graph = document.replace(/#.*/g, "");
  const isMutation = (/\bmutation\b/.test(document) && document.includes("{")) || operations.some((name) => /Mutation$/.test(name));
  const mutation = /\bmutation\b[^{]*\{\s*(?:\w+\s*:\s*)?(\w+)/.exec(graph)?.[1];
  const parts = (mutation ? [mutation] : [...url.pathname.split("/"), ...operations]).map(wordsOf).filter((words) => words.length);
  const [words, last] = [parts.flat(), parts.at(-1) ?? []];
  // All that follows the basket's name must be work on its lines: /cart/items/7, but not /cart/finalize.
  const basket = parts.findLastIndex((part) => has(part, BASKET));
  if (basket >= 0 && parts.slice(basket).flat().every((word) => BASKET.test(word) || BASKET_WORK.test(word))) return { kind: "basket" };
  // Any other method's address is the name of a record, which may be the user's own words.
  if (request.method !== "POST") return { kind: "change", deed: request.method === "DELETE" ? "delete" : "" };

  const writes = isMutation || has(last, WRITING) || has(last, DEEDS.delete);
  const named = Object.keys(DEEDS).find((name) => has(last, DEEDS[name]));
  const isGraphQuery = /^\s*(\{\s*\w|(query|fragment)\b[^]*\{)/.test(graph) && (!named || operations.length > 0);
  if (!writes && (isGraphQuery || values.grant_type === "refresh_token")) return { kind: "read" };
  if (!writes && (READING.test(last[0]) || READING.test(last.at(-1)))) return { kind: "query" };
  // What is posted to one record, as in /cards/7/move, may well change it, whatever it carries.
  const query = RECORD.test(url.pathname) ? "unknown" : "query";
  if (!writes && WORKED_OUT.test(last.at(-1))) return { kind: query };
  const concludesBasket = basket >= 0 && has(last, /^(submit|confirm|complete|finali[sz]e)$/);
  const deed = named ?? (concludesBasket || has(words, DEEDS.pay) ? "pay" : "");
  if (deed || writes) return { kind: "change", deed };
  if (isReport(request, values)) return { kind: "report" };
  // A form carries all of a page's fields, so a search box among them says nothing.
  return { kind: request.type !== "Document" && has(Object.keys(call), QUERY_KEY) ? query : "unknown" };
}

// From the most harmless to the least.
const KINDS = ["read", "report", "query", "basket", "unknown", "change"];

// A request's kind, and the deed that it names, if any. A batch is as grave as its gravest call.
function judge(request) {
  const isHeartbeat = request.type === "Socket" && request.body.length < 100 && /^\d*$|\b(ping|pong|heartbeat)\b/i.test(request.body);
  if (isHeartbeat || /^(GET|HEAD|OPTIONS)$/.test(request.method)) return { kind: "read", deed: "" };
  if (request.type === "Socket") return { kind: isReport(request, {}) ? "report" : "unknown", deed: "" };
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

module.exports = { contentsOf, isElsewhere, judge };
