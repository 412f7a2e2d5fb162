// Runs in every frame before the page's own scripts. Finds the element at a point, or the one that shows some words.
(() => {
  const sidekick = window[Symbol.for("sidekick")];
  const { shadowOf, parent, layOut, sightOf } = sidekick;
  let spot = null; // the part of an element that the last target meant, from that element's corner

  const holderOf = (node) => (node instanceof Element ? node : parent(node));
  const withId = (id) => sidekick.findAll(document, `#${CSS.escape(id)}`);
  const heightOf = (box) => box.y + box.height / 2;

  function keep(element, places) {
    const corner = element.getBoundingClientRect();
    const offsets = Object.entries(places).map(([name, [x, y]]) => [name, { x: x - corner.x, y: y - corner.y }]);
    spot = { element, ...Object.fromEntries(offsets) };
    return element;
  }

  function elementAt(x, y) {
    let element = document.elementFromPoint(x, y);
    for (let inner; element && (inner = shadowOf(element)?.elementFromPoint(x, y)) && inner !== element; ) element = inner;
    return element;
  }

  // The best matches: those that are all of an element's text, else parts of it, else in another case.
  function matchesOf(words) {
    const isUnseen = (element, style) => element.matches("script, style") || Boolean(sightOf(element, style));
    const { text, rangeOf } = layOut(document.body ?? document.documentElement, isUnseen);
    const escaped = words.trim().replace(/[\\^$.*+?()[\]{}]/g, "\\$&").replace(/["']/g, "[\"']").replace(/[\s|]+/g, "[\\s|]*");
    const search = (flags) => [...text.matchAll(new RegExp(`(?<!\\w)${escaped}(?!\\w)`, flags))].slice(0, 200).map(({ 0: found, index }) => rangeOf(index, index + found.length));
    const bare = (some) => some.replace(/\s/g, "");
    const parts = search("g");
    const whole = parts.filter((range) => bare(range.commonAncestorContainer.textContent) === bare(range.toString()));
    return whole.length ? whole : parts.length ? parts : search("gi");
  }

  // Pictures and frames show in the page's text by a name that is not drawn.
  const labelled = (words) =>
    sidekick.findAll(document, "[alt], [title], [aria-label]").filter((one) => one.checkVisibility() && [sidekick.nameOf(one), sidekick.tidy(one.title)].includes(words));

  // "Comment" must not press "Close with Comment".
  function isPartOfAName(words, element) {
    const bare = (some) => some.replace(/[\s"'|]|[*:\s]+$/g, "").toLowerCase();
    const namesOf = (control) => [sidekick.textOf(control), ...[control, ...sidekick.findAll(control, "img, svg, [aria-label]")].map(sidekick.nameOf)];
    const around = sidekick.ancestors(element).filter((one) => !(one instanceof HTMLFormElement));
    return around.filter(sidekick.isOneControl).flatMap(namesOf).some((name) => name && bare(name) !== bare(words));
  }

  Object.assign(sidekick, {
    elementAt,
    atPoint([x, y]) {
      const element = elementAt(x, y);
      return element && keep(element, { middle: [x, y] });
    },
    atRef: (ref) => ((spot = null), sidekick.withRef(ref)),
    countId: (id) => withId(id).length,
    atId: (id) => ((spot = null), withId(id)[0] ?? null),
    countWords: (words) => matchesOf(words).length || labelled(words).length,
    atWords(words) {
      const [range] = matchesOf(words);
      const boxes = [...(range?.getClientRects() ?? [])].filter((box) => box.width);
      const element = boxes.length ? holderOf(range.startContainer) : labelled(words)[0];
      if (!element || isPartOfAName(words, element)) return null;
      if (!boxes.length) return (spot = null), element;
      const [first, last] = [boxes[0], boxes.at(-1)];
      return keep(element, { middle: [first.x + first.width / 2, heightOf(first)], start: [first.left + 1, heightOf(first)], end: [last.right - 1, heightOf(last)] });
    },
    // For words that stand in several places: what comes before each, and its two ends if they are in view.
    placesOfWords: (words) => matchesOf(words).slice(0, 10).map((range) => {
      const boxes = [...range.getClientRects()];
      const ends = boxes.length ? [[boxes[0].left + 1, heightOf(boxes[0])], [boxes.at(-1).right - 1, heightOf(boxes.at(-1))]] : [];
      const isInView = ends.length && parent(range.startContainer).contains(elementAt(...ends[0]));
      return { line: sidekick.textOf(parent(range.startContainer)), ends: isInView ? ends.map((end) => end.map(Math.round)) : [] };
    }),
    // The middle and size of each control that shows on the screen.
    placesOfRefs: () => sidekick.shownRefs().flatMap(([ref, element]) => {
      const { x, y, width, height } = element.getBoundingClientRect();
      const middle = [x + width / 2, y + height / 2];
      const top = elementAt(...middle);
      const isUnderASmallerThing = top?.getBoundingClientRect().width < width && parent(element)?.contains(top);
      const isShowing = top && (element.contains(top) || element.ownerSVGElement?.contains(top) || isUnderASmallerThing);
      return isShowing ? [[ref, ...[...middle, width, height].map(Math.round)]] : [];
    }),
    spotIn: (element) => (spot?.element === element ? { ...spot, element: undefined } : null),
    // Where in the frame a click on this target lands.
    middleOf(element) {
      const { x, y, width, height } = element.getBoundingClientRect();
      const offset = spot?.element === element ? spot.middle : { x: width / 2, y: height / 2 };
      return [x + offset.x, y + offset.y];
    },
    // Needless scrolling would move what a point means.
    bringIntoView(element) {
      const top = elementAt(...sidekick.middleOf(element));
      const isShowing = top && window === window.top && (element.contains(top) || element.contains(top.getRootNode().host ?? null));
      if (!isShowing && !(spot?.element === element && !spot.start)) element.scrollIntoView({ block: "center", behavior: "instant" });
    },
  });
})();
