// Runs in every frame before the page's own scripts. Reads fields, and knows which of them hold a secret.
(() => {
  const sidekick = window[Symbol.for("sidekick")];
  const MARK = "data-sidekick-secret";
  const FIELD = `input:not([type=submit], [type=button], [type=image], [type=reset]), select, textarea,
    [contenteditable]:not([contenteditable=false]), [role=textbox], [role=combobox]:not(:has(input))`;
  const CARD = new RegExp(
    "cc.?(num|csc|exp|cvv)|card.?(num|no\\b|code|exp|verif)|(credit|debit).?card|\\b(cv[vcn]2?|csc|card|pan)\\s*($|\\n)|" +
      "\\bcv[vc]|mm ?/ ?(yy|aa|jj)|kartennummer|pr[üu]fnummer|de (la )?carte|cryptogramme|tarjeta|cart[ãa]o|" +
      "(della|di) carta|kaartnummer|номер карты|カード番号|卡号|卡號|카드 ?번호",
    "i",
  );
  const SECRET = new RegExp(
    "pass.?(word|code|phrase|wort)|passwd|\\b(pwd?|pass|pin|t?otp|[2m]fa|tan|token)\\b|one.?time|secret|kennwort|" +
      "mot de passe|contrase|senha|wachtwoord|пароль|パスワード|暗証|密码|密碼|비밀번호",
    "i",
  );
  const CODE = /code\b|c[óo]digo|codice|\bkod|код|コード|验证码|驗證碼|인증/i;
  const OPEN_CODE =
    /post|zip|promo|coupon|discount|voucher|gutschein|rabatt|descuento|countr|area|dial|airport|iata|sort|product|bar|source|booking|промо|クーポン/i;

  const tidy = (text) => String(text ?? "").replace(/\s+/g, " ").trim();
  const parent = (node) => node.assignedSlot ?? node.parentElement ?? node.getRootNode().host ?? null;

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

  function secretKind(field) {
    if (field.hasAttribute(MARK)) return field.getAttribute(MARK);
    if (!field.matches("input, select") || /checkbox|radio|hidden|file|submit|button/.test(field.type)) return "";
    const before = field.previousElementSibling ?? field.previousSibling ?? field.parentElement?.previousElementSibling;
    const label = labelOf(field) || (field.placeholder ? "" : tidy(before?.textContent).slice(-40));
    const names = ["autocomplete", "name", "id"].map((name) => splitWords(field.getAttribute(name) ?? ""));
    const words = [label, field.placeholder ?? "", ...names].join("\n");
    if (CARD.test(words) && !/holder|name|titular|type/i.test(label)) return "card";
    if (field.localName === "select") return "";
    if (field.type === "password" || getComputedStyle(field).webkitTextSecurity !== "none") return "password";
    return SECRET.test(words) || field.maxLength === 1 || (CODE.test(words) && !OPEN_CODE.test(words)) ? "code" : "";
  }

  // The mark outlasts a "show password" switch, and is what screenshots cover.
  function mark(field) {
    const kind = secretKind(field);
    if (kind && !field.hasAttribute(MARK)) field.setAttribute(MARK, kind);
    return kind;
  }
  addEventListener("input", (event) => mark(event.composedPath()[0]), true);
  new MutationObserver((changes) => {
    for (const change of changes) if (change.oldValue === "password") change.target.setAttribute(MARK, "password");
  }).observe(document, { subtree: true, attributeFilter: ["type"], attributeOldValue: true });

  function valueOf(field) {
    const { aria, editorAt } = sidekick;
    if (field.localName === "select") return [...field.selectedOptions].map((option) => option.label).join(", ");
    if (/checkbox|radio/.test(field.type)) return field.checked ? "checked" : "";
    if (aria(field, "ariaChecked")) return aria(field, "ariaChecked") === "true" ? "checked" : "";
    if (field.type === "file") return [...field.files].map((file) => file.name).join(", ");
    const [amount, inWords] = [aria(field, "ariaValueNow"), aria(field, "ariaValueText")];
    if (amount && !field.matches("input")) return inWords && inWords !== amount ? `${amount} (${inWords})` : amount;
    return editorAt(field)?.read() ?? (field.matches("input, textarea") ? field.value : tidy(shownText(field)));
  }

  Object.assign(sidekick, {
    FIELD, tidy, parent, shadowOf, childrenOf, controlOf, findAll, focused, shownText, labelOf, splitWords, mark, valueOf,
  });
})();
