// Runs in every frame before the page's own scripts. Reads a part of the page as the lines that a person sees, in
// which things that stand side by side are cells, whether a table, a grid, a flex box or a float put them there.
(() => {
  const sidekick = window[Symbol.for("sidekick")];
  const { FIELD, HEADING, tidy, piecesOf, shownText, sightOf, shadowOf, isStruckPrice } = sidekick;
  const LONGEST_ROW = 200;
  const MOST_STACKED = 4; // lines in one cell
  const DEEPEST = 200;

  const textIn = (lines) => lines.flatMap(({ cells }) => cells).join(" ");
  const isBlock = (node) => node instanceof Element && !/^(inline|none)$/.test(getComputedStyle(node).display);
  const holdsBlocks = (node) => node instanceof Element && (shadowOf(node) || [...node.children].some((child) => isBlock(child) || holdsBlocks(child)));

  // Where the words of some nodes are, which is less than their boxes.
  function inkOf(nodes) {
    const boxes = nodes.map((node) => {
      const range = document.createRange();
      range.selectNodeContents(node);
      return (node.matches?.(`${FIELD}, iframe`) ? node : range).getBoundingClientRect();
    }).filter((box) => box.width);
    const edge = (side, pick) => boxes.map((box) => box[side]).reduce((a, b) => pick(a, b));
    return boxes.length ? { left: edge("left", Math.min), top: edge("top", Math.min), right: edge("right", Math.max), bottom: edge("bottom", Math.max) } : null;
  }

  // One line of several. Its element is the last one's, which is where an amount stands.
  const joined = (lines, cells) => ({ element: lines.at(-1).element, nodes: lines.flatMap(({ nodes }) => nodes), cells });

  // The lines of parts that stand side by side: one if they are the cells of a row, and all if they are columns.
  function rowOf(parts, isTableRow, money) {
    const all = parts.flat();
    const isPriced = (line) => money.test(textIn([line]));
    const [labels, values] = parts;
    const isPaired = parts.length === 2 && labels.length > 1 && labels.length === values.length && values.every(isPriced) && !labels.some(isPriced);
    if (isPaired) return labels.map((label, at) => joined([label, values[at]], [...label.cells, ...values[at].cells]));
    const isStack = (lines) => lines.length <= MOST_STACKED && lines.filter(({ cells }) => cells.length > 1).length < 2;
    const isCard = (lines) => lines.length > 1 && lines.some(isPriced) && !lines.every(isPriced);
    const isColumn = (lines) => isCard(lines) && (lines !== parts[0] || parts.filter(isCard).length > 1);
    const isRow = parts.length > 1 && textIn(all).length <= LONGEST_ROW && parts.every(isStack) && (isTableRow || !parts.some(isColumn));
    return isRow ? [joined(all, parts.flatMap((lines) => (lines.length > 1 ? [textIn(lines)] : lines[0].cells)))] : all;
  }

  // `leftOut` says which elements to pass over. Each line has its `cells`, its `nodes` and the `element` around them.
  function linesOf(element, money, leftOut, depth = 0) {
    const style = getComputedStyle(element);
    if (style.display === "none" || leftOut(element) || sightOf(element, style) || isStruckPrice(element, style)) return [];
    const line = (text, nodes) => (tidy(text) ? [{ element, nodes, cells: [tidy(text)] }] : []);
    // A quantity belongs to its row, and some pages work out the total in a field.
    if (element.matches(FIELD)) return element.matches("[type=number], input[readonly], input:disabled") && !sidekick.mark(element) && !/checkbox|radio/.test(element.type) ? line(element.value, [element]) : [];
    if (depth > DEEPEST) return line(shownText(element), [element]);
    const rows = [];
    let run = [];
    const add = (lines) => {
      if (!lines.length) return;
      const [box, last] = [inkOf(lines.flatMap(({ nodes }) => nodes)), rows.at(-1)];
      const isBeside = element.matches("tr") || (box && last?.box && box.top < last.box.bottom - 2 && last.box.top < box.bottom - 2 && (box.left >= last.box.right - 2 || box.right <= last.box.left + 2));
      if (last && isBeside) Object.assign(last, { box, parts: [...last.parts, lines] });
      else rows.push({ box, parts: [lines] });
    };
    const endRun = () => {
      const nodes = run.map((node) => (node.isConnected ? node : element));
      if (style.visibility === "visible") add(run.map(shownText).join("").split("\n").flatMap((text) => line(text, nodes)));
      run = [];
    };
    for (const node of piecesOf(element)) {
      const isApart = node instanceof Element && (isBlock(node) || holdsBlocks(node) || leftOut(node));
      if (!isApart) run.push(node);
      else endRun(), add(linesOf(node, money, leftOut, depth + 1));
    }
    endRun();
    const lines = rows.flatMap(({ parts }) => rowOf(parts, element.matches("tr, [role=row]"), money));
    return element.matches(HEADING) ? lines.map((one) => ({ ...one, isHeading: true })) : lines;
  }

  Object.assign(sidekick, { linesOf, inkOf });
})();
