// Runs in every frame before the page's own scripts. Says what a control really is and what stands around it.
(() => {
  const sidekick = window[Symbol.for("sidekick")];
  const { FIELD, BUTTON, DIALOG, MENU, ROW, HEADING, tidy, ancestors, closest, findAll, shownText, textOf, formOf, isSearch } = sidekick;
  const { isSeen, linesOf, labelOf, splitWords, mark, valueOf, aria, editorAt } = sidekick;
  const CONTROL = `${BUTTON}, ${FIELD}, a[href], summary, label, [onclick], [role=link], [role^=menuitem],
    [role=option], [role=tab], [role=checkbox], [role=radio], [role=switch]`;
  const DRAWN_CHOICE = "[aria-checked]:not(label)";
  const SCRIPTED = "[onclick], [data-method], [data-turbo-method], [hx-post], [hx-put], [hx-delete], [role=button]";
  const SENDS = "[data-method]:not([data-method=get i]), [data-turbo-method], [hx-post], [hx-put], [hx-delete]";

  const attributes = (element, ...names) => names.map((name) => element?.getAttribute(name) ?? "").join(" ");
  const hintsOf = (element) => splitWords(attributes(element, "id", "class", "name", "data-testid", "data-action"));
  const isSubmit = (element) => element.matches("button, input") && /submit|image/.test(element.type);

  const isSlider = (element) => aria(element, "role") === "slider";

  // Coarser than a role: the guard takes anything else that is pressed for a button.
  function controlKind(element) {
    if (element.matches("select")) return "select";
    if (element.matches("button") && element.closest("th, [role=columnheader]")) return "columnheader";
    if (element.matches("input[type=checkbox], input[type=radio], input[type=file]")) return element.role ?? element.type;
    if (element.matches(BUTTON) && !element.role) return "button";
    if (element.matches("input, textarea") || element.isContentEditable) return "textbox";
    return aria(element, "role") ?? { a: "link", summary: "summary" }[element.localName] ?? "button";
  }

  function namesOf(element) {
    if (element.matches(FIELD)) return [labelOf(element), element.getAttribute("placeholder"), element.title, element.name];
    const pictures = findAll(element, "[alt], [aria-label], svg title").map((part) => part.alt ?? part.ariaLabel ?? part.textContent);
    const own = element.matches("input") ? element.alt || element.value || (isSubmit(element) ? "Submit" : "") : "";
    return [labelOf(element), own, shownText(element), pictures.join(" "), element.title, aria(element, "ariaLabel")];
  }
  const distinctNames = (element) => [...new Set(namesOf(element).map((name) => tidy(name).slice(0, 200)))].filter(Boolean);

  function describeField(field) {
    return {
      label: distinctNames(field)[0] ?? "",
      type: isSearch(field) ? "search" : field.isContentEditable ? "textarea" : aria(field, "ariaChecked") ? "checkbox" : isSlider(field) ? "range" : (field.type ?? "text"),
      value: valueOf(field),
      secret: mark(field),
      is_code: editorAt(field)?.kind === "code",
    };
  }

  // The nearest wrapper that says something besides the control, short of the whole of a long page.
  function surroundings(element) {
    const own = textOf(element).length;
    let best = element;
    for (const node of ancestors(element).slice(1)) {
      const length = textOf(node).length;
      if (length > 1200) break;
      best = node;
      const buttons = findAll(node, `${BUTTON}, a`).reduce((sum, button) => sum + textOf(button).length, 0);
      const isWhole = node.matches(`${DIALOG}, body, :is(body, main) > form`) || (node.matches("form") && length > buttons);
      if (length - Math.max(own, buttons) > 12 || isWhole) break;
    }
    return best;
  }

  // Scripts often send fields that stand in no form.
  function fieldsBeside(element) {
    for (const node of ancestors(element).slice(1, 7)) {
      const fields = findAll(node, FIELD).filter((field) => field.checkVisibility() && !field.form);
      if (fields.length || node.matches(`${DIALOG}, ${ROW}, nav, header, footer, section`)) return fields;
    }
    return [];
  }

  // A part of the page in a line, with its cells set apart and without its buttons.
  function inBrief(part) {
    const isAction = (element) => element !== part && element.matches(`${BUTTON}, ${MENU}, ${SENDS}, [type=number], [href="#"], [href^=javascript]`);
    const cells = linesOf(part, /$^/, isAction).flatMap((line) => line.cells).filter((cell) => /[\p{L}\p{N}]/u.test(cell));
    return cells.reduce((text, cell) => text + (!text ? "" : /[.?!:]$/.test(text) ? " " : " · ") + cell, "").slice(0, 300);
  }

  // A menu or a dialog is often drawn far from the thing that it is for, which is the last thing pressed outside it.
  let opener;
  addEventListener("pointerdown", (event) => {
    const [target] = event.composedPath();
    if (target instanceof Element && !closest(target, `${MENU}, ${DIALOG}`)) opener = target;
  }, true);

  // The thing that a control acts on: its row, or the title of the note, card or page that it is in.
  function subjectOf(control) {
    const popup = ancestors(control).findLast((node) => node.matches(`${MENU}, ${DIALOG}`));
    const isOwnRow = popup?.matches(DIALOG) && popup.contains(closest(control, ROW) ?? null);
    const start = popup && !isOwnRow ? (closest(popup, ROW) ?? (opener?.isConnected ? opener : popup)) : control;
    const isOneOfMany = (part) => start !== part && part.className && [part.previousElementSibling, part.nextElementSibling].some((other) => other?.className === part.className && other.querySelector(start.localName));
    for (const part of ancestors(start)) {
      const titles = findAll(part, HEADING).filter((title) => isSeen(title) && textOf(title));
      const isItem = part.matches(ROW) || (isOneOfMany(part) && !formOf(part));
      const words = isItem && !titles.length && !part.querySelector(ROW) && inBrief(part);
      if (words && words !== textOf(control)) return words;
      // The headings of the items in a list beside the control are not its own.
      const own = titles.filter((title) => (closest(title, ROW) ?? part).contains(start));
      const title = own.findLast((one) => one.compareDocumentPosition(start) & Node.DOCUMENT_POSITION_FOLLOWING) ?? (own.length === 1 && own[0]);
      if (title && !title.matches("legend")) return inBrief(title).replace(/ \(\d+\)$/, ""); // without a count, which changes
    }
    return document.title;
  }

  // A click lands on the control around its target, or on the one in the target's middle.
  function clicked(target) {
    const [x, y] = sidekick.middleOf(target);
    const inMiddle = (part) => [...part.getClientRects()].some((r) => r.left <= x && x <= r.right && r.top <= y && y <= r.bottom);
    const element = findAll(target, CONTROL).findLast(inMiddle) ?? closest(target, CONTROL) ?? target;
    return sidekick.controlOf(element) ?? (editorAt(element)?.kind === "code" ? editorAt(element).field : element);
  }

  // An unseen text box is a trap for robots or a captcha's token. Other unseen fields stand behind a drawing.
  const isFilledIn = (field) => !field.disabled && (field.checkVisibility() || !/^text/.test(field.type));

  function describe(element) {
    const form = formOf(element);
    const dialog = closest(element, DIALOG);
    const row = closest(element, ROW);
    const around = dialog ?? surroundings(element);
    const isField = element.matches(FIELD) || editorAt(element)?.field === element;
    // Read through the prototype, since a field named "elements" or "action" hides the form's own property.
    const members = form ? [...Reflect.get(HTMLFormElement.prototype, "elements", form)] : [];
    const fields = form ? new Set([...members.filter((one) => one.matches(FIELD)), ...findAll(form, `${FIELD}, ${DRAWN_CHOICE}`)]) : fieldsBeside(element);
    const sendsItself = element.matches(SENDS);
    const submits = Boolean(form) && (isSubmit(element) || /submit\(/i.test(attributes(element, "onclick", "onchange", "href")));
    const address = (value) => URL.parse(value ?? "", document.baseURI)?.href ?? "";
    const href = element.getAttribute("href") ?? "#";
    const box = element.getBoundingClientRect();
    const headings = findAll(document, HEADING).filter((one) => one.checkVisibility());
    const heading = headings.findLast((one) => one.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_FOLLOWING);
    const defaultButton = isField && form && (members.find(isSubmit) ?? findAll(form, "input[type=image]")[0]);
    return {
      role: controlKind(element),
      names: distinctNames(element),
      hints: [element, ...findAll(element, "i, svg, span").slice(0, 3)].map(hintsOf).join(" "),
      frame_url: location.href,
      href: /^(#|javascript:)/i.test(href) ? "" : address(href),
      scripted: element.matches(SCRIPTED),
      is_button: element.matches(`${BUTTON}, a[href]`),
      disclosure: element.hasAttribute("aria-expanded"),
      pops_up: !["false", null].includes(element.ariaHasPopup),
      expanded: element.ariaExpanded === "true",
      restyled: element.checkVisibility({ visibilityProperty: true }) && (box.width <= 2 || getComputedStyle(element).opacity === "0"),
      read_only: element.readOnly === true,
      field: isField || aria(element, "ariaChecked") || isSlider(element) ? describeField(element) : null,
      options: element.localName === "select" ? [...element.options].map((one) => [one.label, one.value]) : [],
      in_form: Boolean(form),
      submits: submits || sendsItself,
      posts: sendsItself || /post/i.test(element.getAttribute("formmethod") ?? form?.getAttribute("method")),
      action: form ? address(element.getAttribute("formaction") ?? form.getAttribute("action")) : "",
      in_search: Boolean(closest(element, "search, [role=search]")),
      fields: [...fields].filter(isFilledIn).slice(0, 300).map(describeField),
      in_dialog: Boolean(dialog),
      heading: heading ? textOf(heading) : "",
      around: tidy(`${labelOf(around)} ${shownText(around)}`).slice(0, 1200),
      around_hints: ancestors(element).slice(1, 6).filter((node) => !node.matches("body, html")).map(hintsOf).join(" "),
      row: row ? textOf(row).slice(0, 200) : "",
      about: subjectOf(element),
      question: dialog ? inBrief(dialog) : "",
      page_text: submits ? shownText(document.body).slice(0, 20000) : "",
      default_button: defaultButton ? describe(defaultButton) : null,
    };
  }

  Object.assign(sidekick, { clicked, describe, inBrief });
})();
