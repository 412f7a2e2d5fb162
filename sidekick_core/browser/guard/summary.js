// Runs in every frame before the page's own scripts. Says what an action is about, in the page's own words.
(() => {
  const sidekick = window[Symbol.for("sidekick")];
  const { FIELD, BUTTON, DIALOG, MENU, ROW, HEADING, tidy, ancestors, closest, findAll, shownText, textOf, formOf, isSearch, isSeen } = sidekick;
  const { linesOf, inkOf, inBrief, labelOf, mark, valueOf } = sidekick;
  const CHROME = "nav, [role=navigation], [role=banner], [role=contentinfo], :is(header, footer):not(main *, form *, article *, section *)";
  const CHOOSER = `${MENU}, [role=tree], [role=tablist], nav, [role=navigation], thead`;
  const COMPLAINT = "[class*=error i], [class*=invalid i], .alert-danger, .message.negative";

  const touched = new WeakSet();
  const pressedAt = new WeakMap();
  let invalid; // why the browser would not send a form
  let shown = []; // the nodes of what the last card lists
  let lines = []; // of the page, when that card was made
  let scrolls = [];
  let ring;
  let cropped;

  addEventListener("input", (event) => touched.add(event.composedPath()[0]), true);
  addEventListener("invalid", ({ target }) => (invalid ??= `${fieldLabel(target)}: ${target.validationMessage}`), true);
  addEventListener("click", (event) => event.isTrusted && event.composedPath().forEach((node) => pressedAt.set(node, Date.now())), true);

  const searches = (field) => isSearch(field) || closest(field, "search, [role=search]");
  const isTick = (field) => /checkbox|radio/.test(field.type) || field.hasAttribute("aria-checked");

  function fieldLabel(field) {
    const before = () => tidy((field.previousElementSibling ?? field.previousSibling)?.textContent).slice(0, 60);
    return labelOf(field) || (field.ariaChecked && textOf(field)) || field.getAttribute("placeholder") || field.title || before() || field.name || "";
  }

  // What a group of radio buttons asks.
  function choiceLabel(radio) {
    const group = closest(radio, "fieldset, [role=radiogroup]");
    const precedes = (title) => title.compareDocumentPosition(radio) & Node.DOCUMENT_POSITION_FOLLOWING && !title.closest("label");
    const title = findAll(group ?? formOf(radio) ?? radio, HEADING).findLast(precedes);
    return (group && labelOf(group)) || (title && textOf(title)) || "Chosen";
  }

  // An editor's own frame stands for its field.
  const editorsIn = (root) => findAll(root, "iframe").filter((frame) => isSeen(frame) && frame.contentDocument?.body?.isContentEditable);

  function entryOf(field) {
    if (field.localName === "iframe") return { label: "Text", value: field.contentDocument.body.innerText.trim(), secret: "" };
    if (field.type === "radio" && field.checked) return { label: choiceLabel(field), value: fieldLabel(field), secret: "" };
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
    const marked = findAll(document, ":is(tr, li, [role=row], [role=listitem]):is([aria-selected=true], .selected, [class$='-selected'], [class*='-selected '])");
    const rows = [...new Set([...ticked, ...marked])].filter((row) => row && isSeen(row) && !closest(row, CHOOSER) && textOf(row));
    return rows.filter((row) => !rows.some((other) => other !== row && other.contains(row)));
  }

  // Every line of this frame, if it names any amount, with its place as summary.py's `Line` has it.
  function placedLines(control, money) {
    const isPriced = (line) => money.test(line.cells.join(" "));
    const isPassedOver = (element) => (element === control && element.matches(BUTTON)) || (element.matches(BUTTON) && !money.test(textOf(element))) || (element.matches(FIELD) && shown.includes(element) && !closest(element, ROW));
    lines = linesOf(document.body ?? document.documentElement, money, isPassedOver);
    if (!lines.some(isPriced)) return (lines = []);
    const around = ancestors(control);
    const paths = new Map(lines.map((line) => [line, ancestors(line.element)]));
    const isIn = (line, part) => paths.get(line).includes(part);
    const isChoice = (line) => paths.get(line).some((part) => sidekick.controlOf(part) && isTick(part.control));
    const priced = lines.filter((line) => isPriced(line) && !isChoice(line));
    // One of many things on offer, each with its price and a control like this one.
    const isOffer = (part, other) => other.localName === part.localName && other.className === part.className && other.querySelector(control.localName) && money.test(textOf(other));
    const offersBeside = (part) => [...(part.parentNode?.children ?? [])].filter((other) => isOffer(part, other));
    const item = around.slice(1, 8).find((part) => isOffer(part, part) && offersBeside(part).length > (part.matches(ROW) ? 1 : 2));
    const others = new Set(item ? offersBeside(item).filter((other) => other !== item) : []);
    const own = closest(control, DIALOG) ?? item ?? formOf(control);
    const nearest = around.find((part) => priced.some((line) => isIn(line, part)));
    const isApart = own && own !== formOf(control) && priced.some((line) => isIn(line, own));
    // What follows the control is other offers, unless the nearest amounts are all there.
    const blockOf = (line) => paths.get(line).findLast((part) => !around.includes(part)) ?? line.nodes[0];
    const precedes = (line) => blockOf(line).compareDocumentPosition(control) & Node.DOCUMENT_POSITION_FOLLOWING;
    const hasBill = priced.some((line) => isIn(line, nearest) && precedes(line));
    const end = lines.findLastIndex((line) => isIn(line, nearest) && (!hasBill || precedes(line)));
    const blocks = new Map();
    return lines.map((line, index) => {
      const path = paths.get(line);
      const block = blockOf(line);
      const isNear = !isApart && index <= end && !path.some((part) => part.matches(CHROME) && !around.includes(part));
      const isOption = isChoice(line) || path.some((part) => others.has(part));
      if (isPriced(line) && !isOption && (isNear || isIn(line, own))) shown.push(...line.nodes);
      return {
        cells: line.cells,
        place: isOption ? "option" : isIn(line, own) ? "own" : isNear ? "near" : "far",
        block: blocks.get(block) ?? blocks.set(block, index).get(block),
        is_heading: Boolean(line.isHeading),
        is_listed: !isIn(line, own) && path.some((part) => part.matches(ROW) && !around.includes(part)),
        is_link: path.some((part) => part.matches("a")) || line.nodes.every((node) => node.localName === "a" || !node.textContent.trim()),
      };
    });
  }

  const complaints = (root) => findAll(root, COMPLAINT).filter((one) => isSeen(one) && !one.querySelector(`${COMPLAINT}, ${FIELD}`)).map(textOf).filter((text) => text.length > 3);

  // What the page waits for the user to answer or fill in.
  function prompts() {
    const isBlank = (field) => field.matches("textarea, [contenteditable], input:not([type]), [type=text], [type=email]") && !searches(field);
    const fields = [...findAll(document, FIELD).filter(isBlank), ...editorsIn(document)].filter((field) => isSeen(field) && !closest(field, CHROME));
    return [...fields.map(fieldLabel), ...findAll(document, DIALOG).filter(isSeen).map((dialog) => textOf(dialog).slice(0, 60))];
  }

  function summarise(control, moneyPattern) {
    const money = new RegExp(moneyPattern);
    const rows = selectedRows();
    const fields = fieldsOf(control, rows).filter((field) => entryOf(field).value);
    shown = [...rows, ...fields];
    invalid = null;
    return {
      fields: fields.map(entryOf),
      selected: rows.map(inBrief),
      lines: placedLines(control, money),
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

  // The place of some nodes, from `element`'s corner, with as many `others` as can be read at a card's width.
  function crop(element, nodes, others, most) {
    const union = (a, b) => ({ left: Math.min(a.left, b.left), top: Math.min(a.top, b.top), right: Math.max(a.right, b.right), bottom: Math.max(a.bottom, b.bottom) });
    const frame = () => {
      const start = (nodes && inkOf(nodes)) ?? element.getBoundingClientRect();
      const distance = (box) => Math.abs(box.top - start.top);
      const boxes = others.map((node) => inkOf([node])).filter(Boolean).sort((a, b) => distance(a) - distance(b));
      const grow = (whole, box) => {
        const next = union(whole, box);
        if (next.bottom - next.top > Math.min(most.height, innerHeight - 40)) return whole;
        // Of a wide line, the end that is nearer to the control.
        const left = Math.max(next.left, whole.right - most.width);
        return { ...next, left: Math.min(left, whole.left), right: Math.max(whole.right, Math.min(next.right, left + most.width)) };
      };
      return boxes.reduce(grow, union(start, start));
    };
    element.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
    const wanted = frame();
    scrollBy({ top: (wanted.top + wanted.bottom - innerHeight) / 2, behavior: "instant" });
    const { left, top, right, bottom } = (cropped = frame());
    const own = element.getBoundingClientRect();
    return { x: left - own.x, y: top - own.y, width: right - left, height: bottom - top };
  }

  // The few lines that lead up to one, in its own column.
  function linesAbove(index) {
    const column = inkOf(lines[index].nodes);
    const isInColumn = (box) => box && column && box.left < column.right && column.left < box.right;
    return lines.slice(Math.max(0, index - 4), index).filter(({ nodes }) => isInColumn(inkOf(nodes))).flatMap(({ nodes }) => nodes);
  }

  function isInLastCrop(index) {
    const box = inkOf(lines[index].nodes);
    const isUncovered = () => lines[index].element.contains(sidekick.elementAt(box.right - 2, (box.top + box.bottom) / 2));
    return !box || Boolean(cropped && box.left >= cropped.left && box.right <= cropped.right && box.top >= cropped.top && box.bottom <= cropped.bottom && (isUncovered() || findAll(document, DIALOG).some(isSeen)));
  }

  Object.assign(sidekick, {
    summarise,
    isInLastCrop,
    elementOfLine: (index) => lines[index].element,
    cropLine: (element, { index, most }) => crop(element, lines[index].nodes, linesAbove(index), { ...most, height: most.height / 3 }),
    cropControl(control, { most }) {
      const part = crop(control, null, shown, most);
      drawRing(control.getBoundingClientRect());
      return part;
    },
    // A target may be a point on the screen, so a picture leaves the page scrolled as it found it.
    beforePicture() {
      const canScroll = (box) => box.scrollHeight > box.clientHeight || box.scrollWidth > box.clientWidth;
      scrolls = findAll(document, "*").filter(canScroll).map((box) => [box, { top: box.scrollTop, left: box.scrollLeft, behavior: "instant" }]);
    },
    afterPicture() {
      ring?.remove();
      cropped = null;
      for (const [box, place] of scrolls.splice(0)) box.scrollTo(place);
    },
    pressedAt: (control) => pressedAt.get(control) ?? 0,
    // What the page says against a form, if the control that sent it is still on offer.
    objections(name) {
      const isOffered = findAll(document, "button, input, a, [role=button]").some((one) => isSeen(one) && [labelOf(one), textOf(one), one.value].includes(name));
      const inForms = isOffered ? findAll(document, "form").flatMap(complaints) : [];
      return { invalid, complaints: isOffered ? complaints(document) : [], in_forms: inForms, prompts: prompts() };
    },
    secretFields: () => findAll(document, "input, select").filter(mark).map((field) => ({ name: field.name, kind: mark(field), value: valueOf(field) })),
  });
})();
