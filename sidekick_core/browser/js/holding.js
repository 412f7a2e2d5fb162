// Runs in every frame before the page's own scripts. A control's words can hide what it does, so during an action
// that nobody was asked about, a form post is held back, and so is a request whose own name says that it commits.
(() => {
  const DEED =
    /\b(order|purchase|buy|pay|payment|charge|checkout|book|booking|reserv\w+|(un)?subscri\w+|send|message|mail|comment|review|repl(y|ie)|post|publish|apply|application|delete|destroy|cancel|transfer|donat\w+|pledge|bid|signup|register|submit|confirm)s?\b/i;
  const QUERY =
    /\b(search|list|get|fetch|load|find|filter|query|suggest\w*|availab\w+|quote|select|prices?|results|preview|validate|details?|log|track\w*|events?|collect|analytics|metrics|cart|basket|consent)\b/i;
  const sidekick = window[Symbol.for("sidekick")];
  const posters = new WeakSet();
  let hold = null;
  let used = false;

  function holdsBack(kind) {
    if (!hold || Date.now() > hold.until) return false;
    if (kind === "request" && hold.element.matches(sidekick.FIELD)) return false; // fields are checked as one types
    posters.add(hold.element);
    return (used = true);
  }

  function commits(method = "GET", address, body) {
    if (/^(GET|HEAD|OPTIONS)$/i.test(method)) return false;
    const mutation = typeof body === "string" ? /\bmutation\s+(\w+)/.exec(body)?.[1] : "";
    const words = sidekick.splitWords(mutation || (URL.parse(address, document.baseURI)?.pathname ?? ""));
    return (/^DELETE$/i.test(method) || DEED.test(words)) && !QUERY.test(words);
  }

  const wrap = (owner, name, apply) => (owner[name] = new Proxy(owner[name], { apply }));
  // A post into a frame is how trackers report.
  const isPost = (form, button) =>
    /post/i.test(button?.getAttribute("formmethod") ?? form.getAttribute("method")) && /^(_|$)/.test(form.getAttribute("target") ?? "");

  addEventListener("submit", (event) => {
    if (!event.defaultPrevented && isPost(event.target, event.submitter) && holdsBack("form")) event.preventDefault();
  });
  wrap(HTMLFormElement.prototype, "submit", (submit, form) => (isPost(form) && holdsBack("form") ? undefined : submit.call(form)));
  wrap(window, "fetch", (fetch, _, [resource, options]) =>
    hold && commits(options?.method ?? resource?.method, resource?.url ?? resource, options?.body) && holdsBack("request")
      ? Promise.reject(new TypeError("Failed to fetch"))
      : fetch(resource, options),
  );
  const opened = new WeakMap();
  wrap(XMLHttpRequest.prototype, "open", (open, request, values) => (opened.set(request, values), open.apply(request, values)));
  wrap(XMLHttpRequest.prototype, "send", (send, request, [body]) => {
    const [method, address] = opened.get(request) ?? [];
    if (!(hold && commits(method, address, body) && holdsBack("request"))) return send.call(request, body);
    for (const type of ["error", "loadend"]) request.dispatchEvent(new ProgressEvent(type));
  });
  // What follows a dialog is decided on with the dialog.
  for (const name of ["confirm", "prompt"]) wrap(window, name, (ask, _, words) => ((hold = null), ask(...words)));

  Object.assign(sidekick, {
    holdPosts: (element) => void (hold = element && { element, until: Date.now() + 15000 }),
    releasePosts() {
      const wasUsed = used;
      [hold, used] = [null, false];
      return wasUsed;
    },
    wasHeld: (element) => posters.has(element),
  });
})();
