// Runs in every frame before the page's own scripts. Reads the frame as a tree for page_text.py, with a ref on
// whatever a person can operate. Playwright's own tree has no listeners, editors or exact spaces, and shows what is shut.
(() => {
  const sidekick = window[Symbol.for("sidekick")];
  const { tidy, piecesOf, isStruck, controlOf, focused, mark, valueOf, layOut, editorAt, aria, roleOf, sightOf, isInView, nameOf } = sidekick;
  const FIELD_ROLE = /^(textbox|searchbox|combobox|multiselect|spinbutton|slider|file input)$/;
  const CONTROL_ROLE = /^(button|link|checkbox|radio|switch|tab|option|treeitem|menuitem\w*)$/;
  const PRESSED_ROLE = /^(link|button)$/;
  const EMBEDS = ["iframe", "frame", "embed", "object"];
  const LONGEST_CAPTION = 100;
  const LONGEST_ITEM = 200; // of what is taken for a control only because it listens
  const MOST_SHAPES = 60; // of a drawing, each with a ref
  const MOST_COLUMNS = 30; // that one cell spans, unless it only means "all"
  const DEEPEST = 100; // unclosed tags nest without end
  const given = new WeakMap();
  const stamp = Math.random().toString(36).slice(2, 8); // tells this document's refs from those of the frame's last one
  let count = 0;
  let shown = new Map();
  let hasSecrets = false;

  // Without digits, which a countdown or a counter changes by itself.
  const captionOf = (element) => `${element.ariaLabel}${element.getAttribute("value")}${element.textContent}`.replace(/[\d\s]/g, "");

  // A control that now says something else gets a new ref, so that a stale one cannot press it.
  function refOf(element, says = "") {
    const ref = given.get(element)?.says === says ? given.get(element).ref : `${stamp}${++count}`;
    given.set(element, { says, ref, caption: says && captionOf(element) });
    shown.set(ref, element);
    return ref;
  }

  function withRef(ref) {
    const element = shown.get(ref);
    const isRenamed = given.get(element)?.says && given.get(element).caption !== captionOf(element);
    return element?.isConnected && !isRenamed ? element : null;
  }

  // Whether an element is one control, as against plain text or a wrapper around other controls.
  function isOneControl(element) {
    if (controlOf(element)) return true;
    const [role, style] = [roleOf(element), getComputedStyle(element)];
    if (element.isContentEditable || role === "row" || sidekick.findAll(element, "*").some((part) => given.has(part))) return false;
    const outerCursor = sidekick.parent(element) && getComputedStyle(sidekick.parent(element)).cursor;
    const isScripted = sidekick.scriptedAs(element, style, outerCursor) || sidekick.mayBeOperated(element, style);
    return CONTROL_ROLE.test(role) || (isScripted && sidekick.textOf(element).length <= LONGEST_ITEM);
  }

  const clean = (text) => tidy(text?.replace(/[\p{Co}\u200b\u00ad]/gu, "")); // icon fonts draw with private characters
  const wordsOf = (node) => (typeof node === "string" ? node : [node.name ?? "", node.text ?? "", ...(node.children ?? []).map(wordsOf)].join(""));
  const holdsRef = (node) => node.children?.some((child) => child.ref || holdsRef(child));
  const stated = (states) => Object.fromEntries(Object.entries(states).filter(([, state]) => state));
  const ownWordsOf = (node) => (node.children ?? []).map((child) => (child.ref ? "" : child.role ? ownWordsOf(child) : child)).join("");
  const refsIn = (node) => (node.children ?? []).flatMap((child) => (child.ref ? [child] : refsIn(child)));

  function drawnText(element, part) {
    const style = getComputedStyle(element, part);
    const text = /^"([^"]+)"(?: \/ .*)?$/.exec(style.content)?.[1];
    return text && style.display !== "none" && style.visibility === "visible" && style.opacity !== "0" ? text : "";
  }

  function merged(parts) {
    const children = [];
    for (const part of parts) {
      if (typeof part === "string" && typeof children.at(-1) === "string") children[children.length - 1] += part;
      else children.push(part);
    }
    const said = children.map((child) => (typeof child === "string" ? clean(child) : child)).filter(Boolean);
    const isWords = (child) => child.role !== "break";
    return said.slice(Math.max(0, said.findIndex(isWords)), said.findLastIndex(isWords) + 1);
  }

  function readField(element, role, field = element) {
    const placeholder = field.getAttribute("placeholder") ?? field.getAttribute("data-placeholder") ?? aria(field, "ariaPlaceholder");
    const title = field.title || (field === document.body ? frameElement?.title : "");
    const name = clean(nameOf(field) || placeholder || title) || (editorAt(field) ? "Editor" : "");
    const node = { role, name, ref: refOf(element), ...stated({ ...sidekick.statesOf(field, role), selected: false }), text: valueOf(field) };
    if (placeholder && clean(placeholder) !== name) node.placeholder = clean(placeholder);
    if (role === "slider") node.range = [aria(field, "ariaValueMin") ?? (field.min || 0), aria(field, "ariaValueMax") ?? (field.max || 100)].map(String);
    if (editorAt(field)?.isPartial) node.partial = true;
    if (node.text && mark(field)) {
      hasSecrets = true;
      return { ...node, text: "••••" };
    }
    return field.localName === "select" ? { ...node, options: [...field.options].filter((one) => !one.hidden).map((one) => clean(one.label)) } : node;
  }

  function readEmbedded(element) {
    const url = URL.parse(element.getAttribute("src") ?? element.getAttribute("data") ?? "about:blank", document.baseURI)?.href ?? "";
    const name = clean(nameOf(element) || element.title);
    return { role: "iframe", name, owner: refOf(element), url: url.startsWith("data:") ? "" : url, tag: element.localName };
  }

  // A label that draws a hidden box or file input stands for it.
  function readLabel(label, field) {
    const role = roleOf(field);
    if (role === "file input") return readField(label, role, field);
    return { role, name: clean(nameOf(field)) || sidekick.iconName(label), ref: refOf(label), ...stated(sidekick.statesOf(field, role)) };
  }

  const isDrawnByLabel = (field) => /^(checkbox|radio|file)$/.test(field?.type) && field.labels?.length > 0 && !isInView(field);

  // A form's fields hide those of its properties that they are named after, so little is asked of it.
  function readForm(form, style, outer) {
    const children = sightOf(form, style) ? [] : merged(readInside(form, style, "form", outer));
    const role = form.getAttribute("role")?.endsWith("dialog") ? "dialog" : "generic";
    return { role, name: clean(form.getAttribute("aria-label")), children };
  }

  // Words for screen readers stand for something drawn, such as a price in pieces or a row of stars.
  // A terminal's unseen field counts once it has the keyboard.
  function readUnseen(element, sight) {
    if (element.matches(":focus-within") && focused().matches("input, textarea")) return readField(focused(), roleOf(focused()));
    const isCaption = sight === "aside" && !element.childElementCount && !element.matches("a, button, textarea");
    return isCaption && element.textContent.length <= LONGEST_CAPTION ? ` ${element.textContent} ` : "";
  }

  // What is read in one piece, or else null.
  function readWhole(element, role) {
    if (EMBEDS.includes(element.localName)) return element.offsetWidth > 1 && element.offsetHeight > 1 ? readEmbedded(element) : "";
    if (isDrawnByLabel(controlOf(element)) && !element.querySelector("a[href], button")) return readLabel(element, element.control);
    const editor = sidekick.editorOf(element);
    if (editor) return readField(element, "textbox", editor.field);
    if (role === "slider" || (FIELD_ROLE.test(role) && element.matches("input, textarea, select"))) return readField(element, role);
    const isListing = element.localName === "pre" && !element.querySelector("a[href], button, input, textarea, [contenteditable]");
    return isListing ? { role: "pre", text: layOut(element).text } : null;
  }

  // An icon may only inform, as the dot of an unread message does. Of a picture, the worker must know that it is there.
  function pictureName(element, node) {
    const isBare = !node.children.length && /^(generic|img)$/.test(node.role);
    if (isBare && element.title && (element.offsetWidth || drawnText(element, "::before"))) return clean(element.title);
    if (!element.matches("canvas, svg, img:not([alt])") || Math.min(element.clientWidth, element.clientHeight) < 40) return "";
    return element.localName === "img" ? "no caption" : "drawing";
  }

  function nodeOf(element, style, role, children, outer) {
    const node = { role, name: clean(nameOf(element)), children: merged(children) };
    if (role === "heading") node.level = Math.min(parseInt(element.ariaLevel ?? element.localName[1]) || 2, 6);
    if (element.localName === "svg") {
      const shapes = refsIn(node).filter((shape) => shape.isIcon).length;
      if (shapes > MOST_SHAPES) return { role: "img", name: `drawing of ${shapes} clickable parts` };
      if (node.name && role === "generic") node.role = "img";
    }
    if (isDrawnByLabel(controlOf(element))) node.children.unshift(readLabel(element, element.control));
    else makeOperable(node, element, style, outer);
    const name = !node.ref && !node.name && !outer.inControl && pictureName(element, node);
    return name ? { ...node, role: "img", name } : node;
  }

  // The nodes and words that an element adds to its parent. `outer` holds what it takes from those around it.
  function read(element, outer) {
    const style = getComputedStyle(element);
    if (style.display === "none" || isDrawnByLabel(element)) return [];
    if (element instanceof HTMLFormElement) return [readForm(element, style, outer)];
    const sight = sightOf(element, style);
    if (sight) return [readUnseen(element, sight)];
    const role = roleOf(element);
    const isVisible = style.visibility === "visible";
    const whole = isVisible ? readWhole(element, role) : null;
    if (whole !== null) return [whole];
    const inside = readInside(element, style, role, outer);
    const children = isStruck(style) && merged(inside).length ? [{ role: "deletion", children: merged(inside) }] : inside;
    if (!isVisible || (outer.depth > DEEPEST && !CONTROL_ROLE.test(role))) return [" ", ...children, " "];
    const node = nodeOf(element, style, role, children, outer);
    if (node.ref || node.name || node.role !== "generic" || controlOf(element)) return [node];
    if (style.display === "inline" || style.display === "contents") return [gapAt(element, style), ...children, gapAt(element, style)];
    if (node.children.length === 1 && node.children[0].role) return node.children;
    return [node.children.length ? node : " "];
  }

  // Words that are set apart must not run together, as "12" and a footnote's "3" would.
  const gapAt = (element, style) =>
    element.localName === "br" || style.verticalAlign !== "baseline" ||
    [style.marginLeft, style.marginRight, style.paddingLeft].some((gap) => parseFloat(gap) > 0) ? " " : "";

  function readInside(element, style, role, outer) {
    const isVisible = style.visibility === "visible";
    const inner = {
      cursor: style.cursor,
      inControl: outer.inControl || PRESSED_ROLE.test(role) || Boolean(controlOf(element)),
      depth: outer.depth + 1,
      spans: [], // by column, the rows that a cell from above still covers
    };
    if (element.localName === "tr" && role === "row") return readRow(element, inner, outer.spans ?? []);
    const grid = /^(generic|list|listitem)$/.test(role) && !inner.inControl && sidekick.gridOf(element, style);
    if (grid) return grid.map((row) => ({ role: "row", children: row.map((place) => readCell(place, inner)) }));
    const hasText = isVisible && style.contentVisibility !== "hidden" && !element.matches("details:not([open]), canvas, video, audio, noscript");
    const parts = [isVisible ? drawnText(element, "::before") : ""];
    for (const child of piecesOf(element)) {
      if (child.nodeType === Node.ELEMENT_NODE) read(child, inner).forEach((part) => parts.push(part));
      else if (child.nodeType === Node.TEXT_NODE && hasText) readText(child.data, style).forEach((part) => parts.push(part));
    }
    parts.push(isVisible ? drawnText(element, "::after") : "");
    return parts;
  }

  // A cell that spans is marked in each place that it covers, or those beside it would move a column.
  function readRow(row, outer, spans) {
    const cells = [];
    const passSpanned = () => {
      while (spans[cells.length] > 0) cells.push({ role: "cell", children: ["(as above)"] });
    };
    for (const cell of row.children) {
      const parts = read(cell, outer).filter(Boolean);
      if (!parts.length) continue;
      passSpanned();
      const isAcross = row.children.length === 1 || cell.colSpan > MOST_COLUMNS;
      for (let column = 0; column < (isAcross ? 1 : (cell.colSpan ?? 1)); column++) {
        spans[cells.length] = cell.rowSpan;
        cells.push(column ? { role: "cell", children: parts.some(wordsOf) ? ["←"] : [] } : parts);
      }
    }
    passSpanned();
    spans.forEach((left, column) => (spans[column] = left - 1));
    return cells.flat();
  }

  function readCell({ items, continues }, outer) {
    const children = merged(items.flatMap((item) => read(item, outer))).map((part) => (part.role === "listitem" ? { ...part, role: "generic" } : part));
    return { role: "cell", children: continues && !children.length ? ["(as above)"] : children };
  }

  // Where a style keeps line breaks, each is a node, with the indent of the line that it begins.
  function readText(text, style) {
    if (style.whiteSpaceCollapse === "collapse" || (!text.trim() && /table|flex|grid/.test(style.display))) return [text];
    const indentOf = (line) => (style.whiteSpaceCollapse === "preserve-breaks" ? "" : /^[ \t]*/.exec(line)[0]);
    return text.split("\n").flatMap((line, at) => (at ? [{ role: "break", indent: indentOf(line) }, line] : [line]));
  }

  function makeOperable(node, element, style, outer) {
    const isControl = CONTROL_ROLE.test(node.role) || FIELD_ROLE.test(node.role);
    if (isControl && style.pointerEvents === "none" && !element.matches("input, :disabled, [aria-disabled=true]")) return;
    if (!isControl) {
      if (outer.inControl || controlOf(element)) return;
      const isDay = node.role === "gridcell" && node.children.length === 1 && typeof node.children[0] === "string";
      const isItem = () => sidekick.mayBeOperated(element, style) && (node.role === "row" || (!holdsRef(node) && wordsOf(node).length <= LONGEST_ITEM));
      const operable = sidekick.scriptedAs(element, style, outer.cursor) || (isDay || isItem() ? "clickable" : "");
      if (!operable) return;
      node.operable = operable;
    }
    // A wrapper with nothing of its own, as a menu item around its link, only lends its state.
    const inner = refsIn(node);
    const addsNothing = inner.length && !ownWordsOf(node) && (!node.name || node.name === wordsOf(inner[0]));
    if (addsNothing && !FIELD_ROLE.test(node.role) && node.operable !== "draggable") {
      if (inner.length === 1) Object.assign(inner[0], stated(sidekick.statesOf(element, node.role)));
      if (!isControl) return void delete node.operable;
      if (!PRESSED_ROLE.test(node.role) && PRESSED_ROLE.test(inner[0].role)) return void (node.role = "generic");
    }
    const words = wordsOf(node);
    const { width, height } = element.getBoundingClientRect();
    if (!words && !holdsRef(node) && !(width && height) && style.display !== "contents") return;
    const isIcon = !/[\p{L}\p{N}]/u.test(words) && !holdsRef(node) && (!words || element.title);
    if (isIcon) Object.assign(node, { name: clean(sidekick.iconName(element)), isIcon: true });
    if (node.role === "link") node.url = element.getAttribute("href")?.slice(0, 2000);
    const isButton = node.operable === "clickable" && node.role === "generic" && !holdsRef(node) && words.length <= LONGEST_ITEM;
    const says = isButton || (isControl && !FIELD_ROLE.test(node.role)) ? words : "";
    Object.assign(node, { ref: refOf(element, says) }, stated(sidekick.statesOf(element, node.role)));
  }

  Object.assign(sidekick, {
    readTree() {
      [shown, hasSecrets] = [new Map(), false];
      const root = document.body ?? document.documentElement;
      const parts = root ? read(root, { cursor: "auto", depth: 0 }) : [];
      const { baseURI, contentType, title } = document;
      const tree = { role: "generic", children: merged(parts), baseURI, contentType, title: String(title), hasSecrets };
      // As text it crosses faster. Some libraries give arrays a toJSON of their own.
      return JSON.stringify(tree, function (key) { return this[key]; });
    },
    withRef,
    isOneControl,
    shownRefs: () => [...shown],
    givenTo: (element) => given.get(element)?.ref,
  });
})();
