// Greys out parts of the frame's text for a screenshot, without a change to the document.
(() => {
  const sidekick = window[Symbol.for("sidekick")];
  const { childrenOf, mark, valueOf } = sidekick;
  const BLANKS = /█+/g;
  let pieces = []; // each text node or field, with its place in the text
  let undo = [];

  function textToCover() {
    let text = "";
    pieces = [];
    const add = (node, words) => {
      pieces.push({ node, start: text.length, end: text.length + words.length });
      text += words;
    };
    const walk = (node) => {
      if (node instanceof Text) return add(node, node.data);
      const display = node instanceof Element ? getComputedStyle(node).display : "none";
      if (display === "none") return;
      const isField = node.matches("input, textarea, select");
      const gap = !isField && node.localName !== "br" && /^(inline|contents)$/.test(display) ? "" : "\n";
      text += gap;
      if (isField) add(node, mark(node) ? "█" : valueOf(node));
      else for (const child of childrenOf(node)) walk(child);
      text += gap;
    };
    walk(document.documentElement);
    return text.replace(/[\ud800-\udfff]/g, " "); // so that Python counts its characters alike
  }

  // `blanked` is that text, with █ for each character to cover.
  function cover(blanked) {
    const ranges = [];
    for (const { node, start, end } of pieces.splice(0)) {
      for (const { index, 0: run } of blanked.slice(start, end).matchAll(BLANKS)) {
        const isInDrawing = node.parentElement instanceof SVGElement; // whose text no highlight can colour
        if (node instanceof Text && !isInDrawing) {
          ranges.push(new StaticRange({ startContainer: node, startOffset: index, endContainer: node, endOffset: Math.min(index + run.length, node.length) }));
        } else {
          const [whole, look] = isInDrawing ? [node.parentElement, { opacity: 0 }] : [node, { filter: "contrast(0)", backgroundColor: "#888" }];
          const hiding = whole.animate(look, { fill: "forwards" });
          undo.push(() => hiding.cancel());
        }
      }
    }
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("::highlight(sidekick) { color: transparent; background: #888 }");
    for (const root of new Set(ranges.map((range) => range.startContainer.getRootNode()))) {
      root.adoptedStyleSheets?.push(sheet);
      undo.push(() => (root.adoptedStyleSheets &&= root.adoptedStyleSheets.filter((other) => other !== sheet)));
    }
    CSS.highlights.set("sidekick", new Highlight(...ranges));
  }

  function uncover() {
    CSS.highlights.delete("sidekick");
    for (const step of undo.splice(0)) step();
  }

  Object.assign(sidekick, { textToCover, cover, uncover });
})();
