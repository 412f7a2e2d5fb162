// Runs in every frame before the page's own scripts. Reads fields, and knows which of them hold a secret.
(() => {
  const sidekick = window[Symbol.for("sidekick")];
  const { tidy, labelOf, shownText, splitWords, aria } = sidekick;
  const MARK = "data-sidekick-secret";
  const CARD = new RegExp(
    "cc.?(num|csc|exp|cvv)|card.?(num|no\\b|code|exp|verif)|(credit|debit).?card|\\b(cv[vcn]2?|csc|card|pan)\\s*($|\\n)|" +
      "\\bcv[vc]|kartennummer|pr[üu]fnummer|de (la )?carte|cryptogramme|tarjeta|cart[ãa]o|" +
      "(della|di) carta|kaartnummer|номер карты|カード番号|卡号|卡號|카드 ?번호",
    "i",
  );
  const MONTH_AND_YEAR = /(?<![dtj]{2} ?\/ ?)mm ?\/ ?(yy|aa|jj)/i;
  const SECRET = new RegExp(
    "pass.?(word|code|phrase|wort)|passwd|\\b(pwd?|pass|pin|t?otp|[2m]fa|tan|token)\\b|one.?time|secret|kennwort|" +
      "mot de passe|contrase|senha|wachtwoord|пароль|パスワード|暗証|密码|密碼|비밀번호",
    "i",
  );
  const CODE = /code\b|c[óo]digo|codice|\bkod|код|コード|验证码|驗證碼|인증/i;
  const OPEN_CODE =
    /post|zip|promo|coupon|discount|voucher|gutschein|rabatt|descuento|countr|area|dial|airport|iata|sort|product|bar|source|booking|промо|クーポン/i;

  // A field's label, and on further lines what else it is called.
  function wordsOf(field) {
    const before = field.previousElementSibling ?? field.previousSibling ?? field.parentElement?.previousElementSibling;
    const label = labelOf(field) || (field.placeholder ? "" : tidy(before?.textContent).slice(-40));
    const names = ["autocomplete", "name", "id"].map((name) => splitWords(field.getAttribute(name) ?? ""));
    return [label, field.placeholder ?? "", ...names].join("\n");
  }

  const namesCard = (words) => CARD.test(words) && !/^.*(holder|name|titular|type)/i.test(words);

  function secretKind(field) {
    if (field.hasAttribute(MARK)) return field.getAttribute(MARK);
    if (!field.matches("input, select") || /checkbox|radio|hidden|file|submit|button/.test(field.type)) return "";
    const words = wordsOf(field);
    // A month and a year are an expiry only beside a card's other fields, or in a frame, as a payment service's is.
    const isExpiry = () => window !== top || sidekick.findAll(field.form ?? document, "input").map(wordsOf).some(namesCard);
    if (namesCard(words) || (MONTH_AND_YEAR.test(words) && isExpiry())) return "card";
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
    if (field.localName === "select") return [...field.selectedOptions].map((option) => option.label).join(", ");
    if (/checkbox|radio/.test(field.type)) return field.checked ? "checked" : "";
    if (aria(field, "ariaChecked")) return aria(field, "ariaChecked") === "true" ? "checked" : "";
    if (field.type === "file") return [...field.files].map((file) => file.name).join(", ");
    const [amount, inWords] = [aria(field, "ariaValueNow"), aria(field, "ariaValueText")];
    if (amount && !field.matches("input")) return inWords && inWords !== amount ? `${amount} (${inWords})` : amount;
    return sidekick.editorAt(field)?.read() ?? (field.matches("input, textarea") ? field.value : tidy(shownText(field)));
  }

  Object.assign(sidekick, { mark, valueOf });
})();
