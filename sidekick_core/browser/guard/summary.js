// Runs in every frame before the page's own scripts. Says what an action is about, in the page's own words.
(() => {
  const sidekick = window[Symbol.for("sidekick")];
  const { FIELD, DIALOG, ROW, HEADING, tidy, ancestors, closest, findAll, shownText, textOf, formOf, isSearch, isSeen } = sidekick;
  const { labelOf, mark, valueOf } = sidekick;
  const MENU = "[role=menu], [role=listbox], [popover], .dropdown-menu, .dropdown .menu";
  const CHROME = "nav, [role=navigation], [role=banner], [role=contentinfo], :is(header, footer):not(main *, form *, article *, section *)";
  const CHOOSER = `${MENU}, [role=tree], [role=tablist], nav, [role=navigation], thead`;
  const COMPLAINT = "[class*=error i], [class*=invalid i], .alert-danger, .message.negative";
  const LONGEST_LINE = 200;
  const MOST_AMOUNTS = 30;

  const touched = new WeakSet();
  const pressedAt = new WeakMap();
  const deeds = new WeakMap();
  let lastPressAt = 0;
  let invalid; // why the browser would not send a form
  let chosenIn; // the menu of the last choice
  let shown = []; // what the last card lists
  let scrolls = [];
  let ring;

  addEventListener("input", (event) => touched.add(event.composedPath()[0]), true);
  addEventListener("invalid", ({ target }) => (invalid ??= `${fieldLabel(target)}: ${target.validationMessage}`), true);
  for (const type of ["pointerdown", "click", "keydown"]) {
    addEventListener(type, (event) => {
      if (!event.isTrusted || (event.key && event.key !== "Enter")) return;
      lastPressAt = Date.now();
      if (type === "click") for (const node of event.composedPath()) pressedAt.set(node, lastPressAt);
    }, true);
  }

  const searches = (field) => isSearch(field) || closest(field, "search, [role=search]");
  const isTick = (field) => /checkbox|radio/.test(field.type) || field.hasAttribute("aria-checked");

  function fieldLabel(field) {
    const before = () => tidy((field.previousElementSibling ?? field.previousSibling)?.textContent).slice(0, 60);
    return labelOf(field) || (field.ariaChecked && textOf(field)) || field.getAttribute("placeholder") || field.title || before() || field.name || "";
  }

  // An editor's own frame stands for its field.
  const editorsIn = (root) => findAll(root, "iframe").filter((frame) => isSeen(frame) && frame.contentDocument?.body?.isContentEditable);

  function entryOf(field) {
    if (field.localName === "iframe") return { label: "Text", value: field.contentDocument.body.innerText.trim(), secret: "" };
    const value = field.isContentEditable ? field.innerText.trim() : valueOf(field);
    return { label: fieldLabel(field), value, secret: mark(field) };
  }

  // A button in a toolbar may send a form that it is not part of, so what was typed elsewhere counts too.
  function fieldsOf(control, rows) {
    const all = [...findAll(document, `${FIELD}, [aria-checked]:not(label)`), ...editorsIn(document)];
    // A field that is drawn as chips or a styled list is itself unseen, but its label is not.
    const isShown = (field) => field.type !== "hidden" && !field.disabled && (isSeen(field) || [...(field.labels ?? [])].some(isSeen));
    const usable = all.filter((field) => isShown(field) && !searches(field) && !rows.some((row) => isTick(field) && row.contains(field)));
    const dialog = closest(control, DIALOG);
    const own = formOf(control) ?? dialog ?? ancestors(control).slice(1, 5).find((node) => node.matches(ROW) || usable.some((field) => node.contains(field) && !formOf(field)));
    const isOwn = (field) => own && (formOf(field) === own || ancestors(field).includes(own));
    const isWritten = (field) => !isTick(field) && field.localName !== "select" && entryOf(field).value;
    if (dialog || closest(control, ROW) || usable.some((field) => isOwn(field) && isWritten(field))) return usable.filter(isOwn);
    const written = usable.filter((field) => isWritten(field) && (touched.has(field) || field.matches("textarea, iframe")));
    const forms = new Set(written.map(formOf).filter(Boolean));
    const related = usable.filter((field) => isOwn(field) || written.includes(field) || forms.has(formOf(field)));
    return [...related.filter(isWritten), ...related.filter((field) => !isWritten(field))];
  }

  // A list's rows are alike, each with its box. The box of a lone row, or one that the row merely labels, is a field.
  function selectedRows() {
    const isAlike = (row, box) => [...row.parentNode.children].some((other) => other !== row && other.localName === row.localName && other.querySelector(box.localName));
    const rowOf = (box) => ancestors(box).slice(1, 6).find((node) => textOf(node) && textOf(node) !== textOf(box.labels?.[0] ?? box) && isAlike(node, box));
    const isBare = (box) => !(box.labels?.length && textOf(box.labels[0]));
    const ticked = findAll(document, "input[type=checkbox]:checked, [role=checkbox][aria-checked=true]:not(label)").filter(isBare).map(rowOf);
    const marked = findAll(document, ":is(tr, li, [role=row], [role=listitem]):is([aria-selected=true], .selected)");
    const rows = [...new Set([...ticked, ...marked])].filter((row) => row && isSeen(row) && !closest(row, CHOOSER) && textOf(row));
    return rows.filter((row) => !rows.some((other) => other !== row && other.contains(row)));
  }

  // The page as lines, in which things that stand side by side are the cells of one line.
  function linesOf(element, money, lines = []) {
    const style = getComputedStyle(element);
    if (style.display === "none" || element.matches(`${CHROME}, ${FIELD}, button, [role=button]`)) return lines;
    const parts = [...(element.shadowRoot ?? element).childNodes].flatMap((node) => node.assignedNodes?.() ?? [node]);
    const isBlock = (node) => node.nodeType === Node.ELEMENT_NODE && !/^(inline|none)$/.test(getComputedStyle(node).display);
    const isRow = element.matches("tr, [role=row]") || (style.display.endsWith("flex") && style.flexDirection.startsWith("row"));
    const cellOf = (node) => tidy(`${shownText(node)} ${node.querySelector?.("input[type=number], select")?.value ?? ""}`);
    const isHeading = element.matches(HEADING);
    const text = isRow || isHeading ? textOf(element) : "";
    // A heading in a row names an item, if the row has the item's price.
    const isOneLine = isRow && !element.querySelector("tr") && text.length <= LONGEST_LINE && findAll(element, HEADING).length <= (money.test(text) ? 2 : 0);
    if (isOneLine || isHeading) {
      const withoutLinks = tidy(parts.filter((node) => !node.matches?.("a, button")).map(shownText).join(""));
      lines.push({ element, cells: isOneLine ? parts.map(cellOf).filter(Boolean) : [money.test(text) ? text : withoutLinks || text] });
      return lines;
    }
    let run = "";
    const flush = () => {
      for (const line of run.split("\n").map(tidy).filter(Boolean)) lines.push({ element, cells: [line] });
      run = "";
    };
    for (const node of parts) {
      const holdsBlocks = node.shadowRoot || [...(node.children ?? [])].some(isBlock);
      if (holdsBlocks || (isBlock(node) && getComputedStyle(node).display !== "inline-block")) flush(), linesOf(node, money, lines);
      else run += shownText(node);
    }
    flush();
    return lines;
  }

  // All of the nearest part that names an amount, and as much of what comes before it as a card can hold. What comes
  // after it is other offers.
  function summaryLines(control, money) {
    const hasAmount = ({ cells }) => cells.join(" ").length <= LONGEST_LINE && money.test(cells.join(" "));
    const lines = linesOf(closest(control, DIALOG) ?? document.body, money).filter(({ cells }) => cells[0]);
    const paths = new Map(lines.map((line, index) => [line, { index, path: new Set(ancestors(line.element)) }]));
    const within = (part) => lines.filter((line) => paths.get(line).path.has(part));
    const parts = ancestors(control);
    const nearest = parts.find((part) => within(part).some(hasAmount));
    if (!nearest) return closest(control, DIALOG) ? linesOf(document.body, money).filter(hasAmount).slice(-MOST_AMOUNTS) : [];
    let taken = within(nearest);
    const isOneOfMany = (part) => part.matches(ROW) || [...(part.parentNode?.children ?? [])].filter((other) => other.className === part.className && other.querySelector(control.localName) && money.test(textOf(other))).length > 2;
    const last = paths.get(taken.at(-1)).index;
    for (const part of parts.slice(parts.indexOf(nearest))) {
      const wider = within(part).filter((line) => paths.get(line).index <= last || closest(line.element, "aside, table"));
      if (part !== nearest && wider.filter(hasAmount).length > MOST_AMOUNTS) break;
      taken = wider;
      if (isOneOfMany(part) || part.matches("main, [role=main]")) break;
    }
    return taken;
  }

  const complaints = (root) => findAll(root, COMPLAINT).filter((one) => isSeen(one) && !one.querySelector(`${COMPLAINT}, ${FIELD}`)).map(textOf).filter((text) => text.length > 3);

  // What the page waits for the user to answer or fill in.
  function prompts() {
    const isBlank = (field) => field.matches("textarea, [contenteditable], input:not([type]), [type=text], [type=email]") && !searches(field);
    const fields = [...findAll(document, FIELD).filter(isBlank), ...editorsIn(document)].filter((field) => isSeen(field) && !closest(field, CHROME));
    return [...fields.map(fieldLabel), ...findAll(document, DIALOG).filter(isSeen).map((dialog) => textOf(dialog).slice(0, 60))];
  }

  const joinPieces = (text, piece) => text + (/^\p{Ll}/u.test(piece) ? " " : " · ") + piece;

  function summarise(control, moneyPattern) {
    const money = new RegExp(moneyPattern);
    const rows = selectedRows();
    const fields = fieldsOf(control, rows).filter((field) => entryOf(field).value);
    const lines = summaryLines(control, money);
    shown = [...rows, ...fields, ...lines.filter(({ cells }) => money.test(cells.join(" "))).map(({ element }) => element)];
    const isLink = (element, cells) => closest(element, "a") !== undefined || findAll(element, "a").some((link) => textOf(link) === cells.join(" "));
    invalid = null;
    const title = findAll(document, "h1").find((one) => isSeen(one) && one.offsetHeight > 2 && !closest(one, CHROME));
    return {
      subject: title ? textOf(title) : document.title,
      fields: fields.map(entryOf),
      selected: rows.map((row) => shownText(row).split("\n").map(tidy).filter(Boolean).reduce(joinPieces)),
      lines: lines.map(({ element, cells }) => ({ cells, is_heading: element.matches(HEADING), is_link: isLink(element, cells) })),
      deeds: deeds.get(control) ?? [],
      closesMenu: Boolean(chosenIn && isSeen(chosenIn) && !ancestors(control).includes(chosenIn)),
      complaints: complaints(document),
      prompts: prompts(),
    };
  }

  // A popover is above everything, where no style of the page's can clip it.
  function drawRing({ x, y, width, height }) {
    ring = Object.assign(document.createElement("sidekick-ring"), { popover: "manual" });
    ring.style.cssText = `all: initial; position: fixed; left: ${x - 6}px; top: ${y - 6}px; width: ${width + 4}px; height: ${height + 4}px;
      border: 4px solid #e11d48; border-radius: 8px; pointer-events: none`;
    document.documentElement.append(ring);
    ring.showPopover();
  }

  // The control, marked, with as much of what its card lists as can still be read at a card's width.
  function crop(control, most) {
    const union = (a, b) => ({ left: Math.min(a.left, b.left), top: Math.min(a.top, b.top), right: Math.max(a.right, b.right), bottom: Math.max(a.bottom, b.bottom) });
    const inkOf = (element) => {
      const range = document.createRange();
      range.selectNodeContents(element);
      return (element.matches(`${FIELD}, iframe`) ? element : range).getBoundingClientRect();
    };
    const frame = () => {
      const start = control.getBoundingClientRect();
      const distance = (box) => Math.abs(box.top - start.top);
      const boxes = shown.map(inkOf).filter((box) => box.width).sort((a, b) => distance(a) - distance(b));
      const grow = (whole, box) => {
        const next = union(whole, box);
        if (next.bottom - next.top > Math.min(most.height, innerHeight - 40)) return whole;
        // Of a wide line, the end that is nearer to the control.
        const left = Math.max(next.left, whole.right - most.width);
        return { ...next, left: Math.min(left, whole.left), right: Math.max(whole.right, Math.min(next.right, left + most.width)) };
      };
      return boxes.reduce(grow, union(start, start));
    };
    control.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
    const wanted = frame();
    scrollBy({ top: (wanted.top + wanted.bottom - innerHeight) / 2, behavior: "instant" });
    const { left, top, right, bottom } = frame();
    const own = control.getBoundingClientRect();
    drawRing(own);
    return { x: left - own.x, y: top - own.y, width: right - left, height: bottom - top };
  }

  Object.assign(sidekick, {
    summarise,
    crop,
    // A target may be a point on the screen, so a picture leaves the page scrolled as it found it.
    beforePicture() {
      const canScroll = (box) => box.scrollHeight > box.clientHeight || box.scrollWidth > box.clientWidth;
      scrolls = findAll(document, "*").filter(canScroll).map((box) => [box, { top: box.scrollTop, left: box.scrollLeft, behavior: "instant" }]);
    },
    afterPicture() {
      ring?.remove();
      for (const [box, place] of scrolls.splice(0)) box.scrollTo(place);
    },
    markSender(control, named) {
      sidekick.senders.add(control);
      deeds.set(control, named);
    },
    aimAt(control) {
      const menu = ancestors(control).findLast((node) => node.matches(MENU));
      const leavesMenu = Boolean(chosenIn && chosenIn !== menu && isSeen(chosenIn));
      chosenIn = menu ?? (leavesMenu ? chosenIn : null);
      return { isSender: sidekick.senders.has(control), isInMenu: Boolean(menu), leavesMenu };
    },
    pressedAt: (control) => (control ? (pressedAt.get(control) ?? 0) : lastPressAt),
    // What the page says against a form, if the control that sent it is still on offer.
    objections(name) {
      const isOffered = findAll(document, "button, input, a, [role=button]").some((one) => isSeen(one) && [labelOf(one), textOf(one), one.value].includes(name));
      const inForms = isOffered ? findAll(document, "form").flatMap(complaints) : [];
      return { invalid, complaints: isOffered ? complaints(document) : [], in_forms: inForms, prompts: prompts() };
    },
    secretFields: () => findAll(document, "input, select").filter(mark).map((field) => ({ name: field.name, kind: mark(field), value: valueOf(field) })),
  });
})();
