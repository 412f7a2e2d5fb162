// Runs in every frame before the page's own scripts. What the other scripts share: walking the document as it is
// drawn, through shadow roots and slots, and reading an element's words.
(() => {
  const sidekick = window[Symbol.for("sidekick")];
  const FIELD = `input:not([type=submit], [type=button], [type=image], [type=reset]), select, textarea,
    [contenteditable]:not([contenteditable=false]), [role=textbox], [role=combobox]:not(:has(input))`;
  const DIALOG = "dialog, [role=dialog], [role=alertdialog], [aria-modal=true], .modal";
  const ROW = "li, tr, article, [role=row], [role=listitem]";
  const HEADING = "h1, h2, h3, h4, h5, h6, legend, [role=heading]";

  const tidy = (text) => String(text ?? "").replace(/\s+/g, " ").trim();
  const parent = (node) => node.assignedSlot ?? node.parentElement ?? node.getRootNode().host ?? null;
  const closest = (element, selector) => ancestors(element).find((node) => node.matches(selector));
  const isSeen = (element) => element.checkVisibility({ visibilityProperty: true });
  const textOf = (element) => tidy(shownText(element));
  const formOf = (element) => element.form ?? closest(element, "form");
  const isSearch = (field) => field.matches("[type=search], [role=searchbox], [enterkeyhint=search], [name=q]");

  // The element itself comes first.
  function ancestors(element) {
    const all = [];
    for (let node = element; node; node = parent(node)) all.push(node);
    return all;
  }

  // A web component's own role and states cannot be asked for afterwards.
  const internals = new WeakMap();
  HTMLElement.prototype.attachInternals = new Proxy(HTMLElement.prototype.attachInternals, {
    apply: (attach, host) => internals.set(host, attach.call(host)).get(host),
  });
  const aria = (element, property) => element[property] ?? internals.get(element)?.[property] ?? null;

  // A person sees into a closed shadow root too.
  const closedRoots = new WeakMap();
  Element.prototype.attachShadow = new Proxy(Element.prototype.attachShadow, {
    apply: (attach, host, values) => closedRoots.set(host, Reflect.apply(attach, host, values)).get(host),
  });
  const shadowOf = (element) => element.shadowRoot ?? closedRoots.get(element);

  function childrenOf(element) {
    const slotted = element.localName === "slot" ? element.assignedNodes() : [];
    // Through the prototype, since a form's fields hide those of its properties that they are named after.
    return slotted.length ? slotted : Reflect.get(Node.prototype, "childNodes", shadowOf(element) ?? element);
  }

  const controlOf = (element) => (element instanceof HTMLLabelElement ? element.control : null);

  function findAll(root, selector) {
    const shadows = [root, ...root.querySelectorAll("*")].map(shadowOf).filter(Boolean);
    return [...root.querySelectorAll(selector), ...shadows.flatMap((shadow) => findAll(shadow, selector))];
  }

  function focused() {
    let element = document.activeElement;
    while (element && shadowOf(element)?.activeElement) element = shadowOf(element).activeElement;
    return element ?? document.documentElement;
  }

  const isCents = (node) =>
    node.localName === "sup" &&
    /^\s*\d\d\s*$/.test(node.textContent) &&
    /\d$/.test(node.previousSibling?.textContent) &&
    /\p{Sc}/u.test(node.parentNode.textContent);

  // Like innerText, but it enters shadow roots, and leaves out what fields hold and a price that is struck through.
  function shownText(node) {
    if (node.nodeType === Node.TEXT_NODE) return node.data.replace(/\s+/g, " ");
    if (node.nodeType !== Node.ELEMENT_NODE || node.matches("select, textarea, [role=timer]")) return "";
    const { display, textDecorationLine } = getComputedStyle(node);
    if (display === "none" || (textDecorationLine.includes("line-through") && /\d/.test(node.textContent))) return "";
    if (isCents(node)) return `.${node.textContent.trim()}`;
    const text = [...childrenOf(node)].map(shownText).join("");
    if (display === "inline" || display === "contents") return node.localName === "br" ? "\n" : text;
    return display.startsWith("inline") || display === "table-cell" ? ` ${text} ` : `\n${text}\n`;
  }

  function labelOf(element) {
    const ids = element.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
    const named = ids.map((id) => element.getRootNode().getElementById?.(id)).filter(Boolean);
    const textOf = (labels) => tidy([...labels].map((label) => shownText(label) || label.textContent).join(" "));
    return textOf(named) || tidy(element.ariaLabel) || textOf(element.labels instanceof NodeList && !(element instanceof HTMLFormElement) ? element.labels : []);
  }

  const splitWords = (text) => text.replace(/([a-z])([A-Z])/g, "$1 $2").replace(/[_\-[\]./]+/g, " ");

  Object.assign(sidekick, {
    FIELD, DIALOG, ROW, HEADING, tidy, parent, ancestors, closest, isSeen, textOf, formOf, isSearch, aria,
    shadowOf, childrenOf, controlOf, findAll, focused, shownText, labelOf, splitWords,
  });
})();
