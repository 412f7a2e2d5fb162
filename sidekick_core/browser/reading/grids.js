// Runs in every frame before the page's own scripts. Finds the rows and columns of a table that is laid out as a CSS
// grid, where the order of the markup says nothing of them and an empty place has no element.
(() => {
  const sidekick = window[Symbol.for("sidekick")];
  const { FIELD } = sidekick;
  const LONGEST_CELL = 120;
  const USUAL_CELL = 40; // on average; a grid of longer things is a layout, or a shelf of products

  // The children that a grid places, through wrappers that have no box.
  const itemsOf = (grid) => [...grid.children].flatMap((child) => (getComputedStyle(child).display === "contents" ? itemsOf(child) : [child]));
  const overlaps = (a, b) => a.from < b.to - 1 && b.from < a.to - 1;
  const across = ({ left, right }) => ({ from: left, to: right });
  const down = ({ top, bottom }) => ({ from: top, to: bottom });

  // The narrowest stretches that do not overlap, in order.
  function tracksOf(stretches) {
    const tracks = [];
    for (const one of stretches.filter(({ from, to }) => to - from > 1).sort((a, b) => a.to - a.from - (b.to - b.from))) {
      if (!tracks.some((track) => overlaps(track, one))) tracks.push(one);
    }
    return tracks.sort((a, b) => a.from - b.from);
  }

  // Rows of places, each with the `items` that begin there and whether one from above `continues`. Null for no table.
  sidekick.gridOf = (grid, style) => {
    if (!style.display.endsWith("grid") || [...grid.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim())) return null;
    const items = itemsOf(grid);
    const lengths = items.map((item) => item.textContent.replace(/\s+/g, " ").length);
    if (lengths.some((length) => length > LONGEST_CELL) || lengths.reduce((a, b) => a + b, 0) > USUAL_CELL * items.length) return null;
    // Where each row is a grid of its own, the first one has every column.
    const isAlike = (other) => other && getComputedStyle(other).gridTemplateColumns === style.gridTemplateColumns;
    const isRow = isAlike(grid.previousElementSibling) || isAlike(grid.nextElementSibling);
    const heads = isRow ? itemsOf([...grid.parentNode.children].find(isAlike)) : [];
    const boxOf = (item) => item.getBoundingClientRect();
    const columns = tracksOf([...items, ...heads].map(boxOf).map(across));
    const rows = tracksOf(items.map(boxOf).map(down));
    const isForm = columns.length === 2 && grid.querySelector(FIELD);
    if (columns.length < 2 || rows.length < (isRow ? 1 : 2) || isForm) return null;
    if (style.direction === "rtl") columns.reverse();
    const places = rows.map(() => columns.map(() => ({ items: [], continues: false })));
    for (const item of items) {
      const box = boxOf(item);
      const column = Math.max(0, columns.findIndex((track) => overlaps(track, across(box))));
      const [first = places[0], ...below] = places.filter((_, row) => overlaps(rows[row], down(box)));
      first[column].items.push(item);
      if (item.textContent.trim()) for (const row of below) row[column].continues = true;
    }
    return places;
  };
})();
