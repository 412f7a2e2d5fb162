// Runs in every frame before the page's own scripts. What the other scripts share: walking the document as it is
// drawn, through shadow roots and slots, and reading an element's words.
(() => {
  const sidekick = window[Symbol.for("sidekick")];
  const FIELD = `input:not([type=submit], [type=button], [type=image], [type=reset]), select, textarea,
    [contenteditable]:not([contenteditable=false]), [role=textbox], [role=combobox]:not(:has(input))`;
  const BUTTON = "button, input[type=submit], input[type=image], input[type=button], input[type=reset], [role=button]";
  const DIALOG = "dialog, [role=dialog], [role=alertdialog], [aria-modal=true], .modal";
  const ROW = "li, tr, article, [role=row], [role=listitem]";
  const MENU = "[role=menu], [role=listbox], [popover], .dropdown-menu, .dropdown .menu";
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

  const isBlank = (node) => node.nodeType === Node.COMMENT_NODE || !node.textContent.trim();
  const fontSizeOf = (node) => parseFloat(getComputedStyle(node instanceof Element ? node : parent(node)).fontSize);

  // Whether two digits are the cents of the figure before them: set smaller or raised, with a currency close by.
  function areCents(digits, figure) {
    const isFigure = (figure instanceof Element ? /^[\p{Sc}\d.,\s]*\d[.,]?\s*$/u : /\d[.,]?\s*$/).test(figure.textContent);
    if (!isFigure || !figure.isConnected || /[.,]\d\d?\s*$/.test(figure.textContent)) return false;
    const { verticalAlign, display } = getComputedStyle(digits);
    const isTouching = display !== "inline" || (digits.previousSibling === figure && !/\s$/.test(figure.textContent));
    const isSetOff = verticalAlign !== "baseline" && digits.localName !== "td" || (isTouching && fontSizeOf(digits) < 0.9 * fontSizeOf(figure));
    return isSetOff && /\p{Sc}/u.test(digits.parentNode.textContent);
  }

  // An element's children, with a price that is drawn in pieces, as $24⁹⁹, made one text again.
  function piecesOf(element) {
    const pieces = [];
    const lastSaid = () => pieces.findLastIndex((piece) => !isBlank(piece));
    for (const node of childrenOf(element)) {
      const isTwoDigits = node.childElementCount === 0 && /^\s*\d\d\s*$/.test(node.textContent);
      if (isTwoDigits && lastSaid() >= 0 && areCents(node, pieces[lastSaid()])) {
        const figure = pieces.splice(lastSaid())[0].textContent.trimEnd();
        const sign = /^\s*\p{Sc}\s*$/u.test(pieces[lastSaid()]?.textContent) ? pieces.splice(lastSaid())[0].textContent.trimEnd() : "";
        const point = /[.,]$/.test(figure) ? "" : /\.\d{3}$/.test(figure) ? "," : ".";
        pieces.push(new Text(sign + (sign ? figure.trim() : figure) + point + node.textContent.trim()));
      } else pieces.push(node);
    }
    return pieces;
  }

  const isStruck = (style) => style.textDecorationLine.includes("line-through");
  const isStruckPrice = (element, style) => isStruck(style) && /\d/.test(element.textContent);

  // Like innerText, but it enters shadow roots, and leaves out what fields hold and a price that is struck through.
  function shownText(node) {
    if (node.nodeType === Node.TEXT_NODE) return node.data.replace(/\s+/g, " ");
    if (node.nodeType !== Node.ELEMENT_NODE || node.matches("select, textarea, [role=timer]")) return "";
    const style = getComputedStyle(node);
    const { display } = style;
    if (display === "none" || isStruckPrice(node, style)) return "";
    const text = piecesOf(node).map(shownText).join("");
    if (display === "inline" || display === "contents") return node.localName === "br" ? "\n" : text;
    return display.startsWith("inline") || display === "table-cell" ? ` ${text} ` : `\n${text}\n`;
  }

  function labelOf(element) {
    const ids = element.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
    const named = ids.map((id) => element.getRootNode().getElementById?.(id)).filter(Boolean);
    const wordsOf = (labels) => tidy([...labels].map((label) => textOf(label) || label.textContent).join(" "));
    return wordsOf(named) || tidy(element.ariaLabel) || wordsOf(element.labels instanceof NodeList && !(element instanceof HTMLFormElement) ? element.labels : []);
  }

  const splitWords = (text) => text.replace(/([a-z])([A-Z])/g, "$1 $2").replace(/[_\-[\]./]+/g, " ");

  Object.assign(sidekick, {
    FIELD, BUTTON, DIALOG, MENU, ROW, HEADING, tidy, parent, ancestors, closest, isSeen, textOf, formOf, isSearch, aria,
    shadowOf, childrenOf, piecesOf, isStruck, isStruckPrice, controlOf, findAll, focused, shownText, labelOf, splitWords,
  });
})();
