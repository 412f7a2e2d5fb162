// Runs in every frame before the page's own scripts. Says what an element is to a person: its role, name and state,
// whether it can be seen, and whether a script makes it operable.
(() => {
  const sidekick = window[Symbol.for("sidekick")];
  const { tidy, parent, labelOf, splitWords, aria, ancestors, textOf, isStruck, BUTTON, FIELD } = sidekick;
  const PRESSES = ["click", "dblclick", "contextmenu", "mousedown", "mouseup", "pointerdown", "pointerup"];
  const HANDLERS = PRESSES.map((type) => `on${type}`);
  const MOVING_CURSOR = /^(move|grab|grabbing|all-scroll)$|resize$/;
  const ICON_CLASS = /(?:^|[-_])(?:\w*icons?|fa|bi|mdi|lucide)[-_]+([a-z][\w-]{2,})$|^([a-z][a-z_-]{2,}?)[-_]+icon$/i;
  const LONGEST_MESSAGE = 500;
  const TICK = "[class*=check i]:is(svg, i), [class*=tick i]:is(svg, i)";
  const INPUT_ROLES = {
    checkbox: "checkbox", radio: "radio", range: "slider", number: "spinbutton", search: "searchbox", file: "file input",
    button: "button", submit: "button", reset: "button", image: "button",
  };
  const TAG_ROLES = {
    button: "button", summary: "button", textarea: "textbox", img: "img", dialog: "dialog", p: "paragraph",
    h1: "heading", h2: "heading", h3: "heading", h4: "heading", h5: "heading", h6: "heading",
    ul: "list", ol: "list", menu: "list", li: "listitem", sub: "subscript", sup: "superscript",
    table: "table", thead: "rowgroup", tbody: "rowgroup", tfoot: "rowgroup", tr: "row", td: "cell", th: "columnheader",
  };

  // A listener cannot be asked for afterwards.
  const listening = new WeakSet();
  EventTarget.prototype.addEventListener = new Proxy(EventTarget.prototype.addEventListener, {
    apply(add, target, values) {
      if (PRESSES.includes(values[0]) && target instanceof Element) listening.add(target);
      return Reflect.apply(add, target, values);
    },
  });
  const listens = (element) => listening.has(element) || HANDLERS.some((handler) => element[handler]);

  function roleOf(element) {
    const tag = element.localName;
    if (tag === "select") return element.multiple ? "multiselect" : "combobox";
    const given = aria(element, "role")?.trim().split(/\s+/)[0];
    const isIgnored = given === "none" || given === "presentation";
    if (given && !isIgnored) return given === "image" ? "img" : given;
    if (tag === "input") return INPUT_ROLES[element.type] ?? "textbox";
    if (tag === "a" && element.hasAttribute("href")) return "link";
    if (tag === "td" && element.closest("table")?.role === "grid") return "gridcell";
    return isIgnored && tag !== "button" ? "generic" : (TAG_ROLES[tag] ?? "generic");
  }

  // "draggable", "clickable" or nothing, for an element that is no control by its role.
  function scriptedAs(element, style, outerCursor) {
    if (element.matches("html, body") || style.pointerEvents === "none") return "";
    const cursor = style.cursor === outerCursor ? "" : style.cursor;
    if (element.getAttribute("draggable") === "true" || MOVING_CURSOR.test(cursor)) return "draggable";
    return cursor === "pointer" ? "clickable" : "";
  }

  // Weaker signs: a wrapper may listen for all that is in it, and a box may take the keyboard only to scroll.
  function mayBeOperated(element, style) {
    if (element.matches("html, body") || style.pointerEvents === "none") return false;
    const isItem = element.localName === "li" && element.parentElement && listens(element.parentElement);
    const takesKeyboard = element.hasAttribute("tabindex") && element.tabIndex >= 0 && element.role !== "tabpanel";
    return listens(element) || isItem || takesKeyboard;
  }

  function scrolledAround(element) {
    const scrolled = { x: 0, y: 0 };
    for (let box = parent(element); box; box = parent(box)) [scrolled.x, scrolled.y] = [scrolled.x + box.scrollLeft, scrolled.y + box.scrollTop];
    return scrolled;
  }

  // A message that waits unseen, or has faded. Bare controls show under the pointer, and what is further down the page
  // may fade in as it is reached, so those count as shown.
  function isFadedMessage(element, style) {
    if (style.opacity !== "0" || element === document.body || style.cursor === "pointer") return false;
    const controls = `${BUTTON}, ${FIELD}, a, label`;
    const letters = (parts) => parts.map(textOf).join("").replace(/\s/g, "").length;
    const said = element.matches(controls) ? 0 : letters([element]) - letters([...element.querySelectorAll(controls)]);
    if (said <= 0 || said > LONGEST_MESSAGE || element.getAnimations().some(({ playState }) => playState === "running")) return false;
    const { top, bottom } = element.getBoundingClientRect();
    const floats = style.position === "absolute" || ancestors(element).some((box) => getComputedStyle(box).position === "fixed");
    return floats || (bottom > 0 && top < innerHeight * 0.75) || Boolean(element.closest("[role=alert], [role=status], [aria-live]"));
  }

  // "" if it can be seen or scrolled to, "aside" if it is kept for screen readers, else "shut".
  function sightOf(element, style) {
    if (style.display === "contents") return "";
    if (!element.checkVisibility() || isFadedMessage(element, style)) return "shut";
    const isPlaced = style.position === "absolute" || style.position === "fixed";
    const clips = style.overflowX !== "visible" && style.overflowY !== "visible" && style.display !== "inline";
    if ((!isPlaced && !clips) || element === document.body) return "";
    const box = element.getBoundingClientRect();
    if (clips && Math.min(box.width, box.height) <= 1) {
      if (isPlaced && Math.max(box.width, box.height) <= 1) return "aside";
      // It does not clip a dialog or a menu that is placed outside it.
      const escapes = (part) => ({ fixed: true, absolute: style.position === "static" })[getComputedStyle(part).position];
      return [...element.children].some(escapes) ? "" : "shut";
    }
    if (!isPlaced) return "";
    if (/^rect\(([01]px,? ?){4}\)$/.test(style.clip) || style.clipPath === "inset(50%)") return "aside";
    if (style.opacity === "0" && style.pointerEvents === "none") return "shut";
    const scrolled = box.left < 0 || box.top < 0 ? scrolledAround(element) : { x: 0, y: 0 };
    if (!box.width || !box.height) return box.left + scrolled.x < -2000 || box.top + scrolled.y < -2000 ? "aside" : "";
    if (style.position === "fixed" && !element.offsetParent) {
      return box.right <= 0 || box.bottom <= 0 || box.left >= innerWidth || box.top >= innerHeight ? "aside" : "";
    }
    const isLeftOfPage = style.direction === "ltr" && box.right + scrolled.x <= 0;
    return isLeftOfPage || box.bottom + scrolled.y <= 0 ? "aside" : "";
  }

  // Whether a field is there to be seen and pressed, or stands behind a drawing of itself.
  function isInView(field) {
    const style = getComputedStyle(field);
    const { width, height } = field.getBoundingClientRect();
    const isPassedOver = style.opacity === "0" && style.pointerEvents === "none";
    return !sightOf(field, style) && style.visibility === "visible" && Math.min(width, height) > 2 && !isPassedOver;
  }

  function nameOf(element) {
    const own = element.matches("img, area, input[type=image]") ? element.alt
      : element.matches("input[type=button], input[type=submit], input[type=reset]") ? element.value || element.type.replace("button", "")
      : element.localName === "svg" ? element.querySelector(":scope > title")?.textContent : "";
    return tidy(labelOf(element) || aria(element, "ariaLabel") || own);
  }

  const fileName = (address) => /^(?!data:).*?([a-z][\w-]{2,30})\.(?:svg|png|gif|jpe?g|webp)\b/i.exec(address ?? "")?.[1];

  // The rarest first, since a class that many elements share only styles them.
  const uses = (name) => document.getElementsByClassName(name).length;
  const classesOf = (element) => [...element.classList].sort((a, b) => uses(a) - uses(b));

  // For a control with no words: its tooltip, else what its makers call it or its picture, and its colour.
  function iconName(element) {
    const parts = [element, ...element.querySelectorAll("*")].slice(0, 6);
    const first = (read) => parts.map(read).find(Boolean);
    const tip = first((part) => part.getAttribute("title") ?? part.getAttribute("data-tooltip-content") ?? part.getAttribute("data-tooltip"));
    if (tip) return tidy(tip);
    const iconOf = (part) => classesOf(part).map((name) => ICON_CLASS.exec(name)?.slice(1).join("")).find(Boolean);
    const icon = parts.map(iconOf).findLast(Boolean);
    const picture = first((part) => fileName(part.getAttribute("src")) ?? part.getAttribute("data-icon") ?? part.href?.baseVal?.split("#")[1]);
    const classes = first((part) => classesOf(part).filter((name) => /^[a-z_-]{3,}$/i.test(name)).slice(0, 2).join(" "));
    const style = getComputedStyle(element);
    const isShape = element instanceof SVGGeometryElement;
    const colour = /^rgb\((\d+), (\d+), (\d+)\)$/.exec(isShape ? style.fill : parts.length === 1 && !icon ? style.backgroundColor : "");
    const hex = colour && `#${colour.slice(1).map((part) => Number(part).toString(16).padStart(2, "0")).join("")}`;
    const kind = isShape ? element.localName : element.matches("canvas, svg") && element.clientWidth >= 40 ? "drawing" : "";
    const words = tidy(`${splitWords(icon ?? picture ?? (kind || classes || element.id))} ${hex ?? ""}`);
    return [...new Set(words.split(" "))].join(" ").slice(0, 60);
  }

  // Whether a line runs through all of its words, as through a size that is sold out.
  function isStruckOut(element) {
    const words = element.textContent.trim();
    const holders = (one) => [one, ...[...one.children].filter((child) => child.textContent.trim() === words).flatMap(holders)];
    return Boolean(words) && holders(element).some((one) => isStruck(getComputedStyle(one)));
  }

  function statesOf(element, role) {
    const flag = (property) => ({ true: true, mixed: "mixed" })[aria(element, property)];
    const isBox = element.matches("input[type=checkbox], input[type=radio]");
    const isItem = /^(menuitem|option)/.test(role) || element.closest("[role=menu], [role=listbox], .menu");
    const has = (...names) => names.some((name) => element.classList.contains(name) || element.classList.contains(`is-${name}`));
    const isTicked = () => [...element.querySelectorAll(TICK)].some((tick) => tick.checkVisibility({ visibilityProperty: true, opacityProperty: true }));
    const isCurrent = ![null, "false", ""].includes(aria(element, "ariaCurrent"));
    return {
      checked: isBox ? (element.indeterminate ? "mixed" : element.checked) : aria(element, "ariaChecked") ? flag("ariaChecked") : has("checked") || (isItem && isTicked()),
      // In a menu, those classes only mark the item under the pointer.
      selected: aria(element, "ariaSelected") ? flag("ariaSelected") : isCurrent || (!isItem && !aria(element, "ariaExpanded") && has("selected", "active")),
      pressed: flag("ariaPressed"),
      expanded: flag("ariaExpanded") ?? (element.localName === "summary" && element.parentElement?.open),
      disabled: element.matches(":disabled") || has("disabled") || flag("ariaDisabled") || Boolean(element.closest("[aria-disabled=true]")),
      invalid: flag("ariaInvalid") ?? element.matches(":user-invalid"),
      "struck out": (isBox ? [...element.labels] : [element]).some(isStruckOut),
      readonly: element.readOnly === true,
      required: element.required === true || flag("ariaRequired"),
    };
  }

  Object.assign(sidekick, { roleOf, scriptedAs, mayBeOperated, sightOf, isInView, nameOf, iconName, statesOf });
})();
