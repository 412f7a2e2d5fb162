// The mouse: clicking, hovering, dragging and scrolling.
const { onElement, sleep } = require("../runtime/tabs.cjs");

const timeout = 15000;
const MOST_SCROLL_STEPS = 40;

// A target as an element and, for a point or some words, the spot in it. It must be the last one found in its frame.
async function placeOf(element, selector) {
  const spot = /^(point|words)=/.test(selector) ? await onElement(element, "spotIn") : null;
  if (!spot) return { element, options: {} };
  const [left, top] = await element.evaluate((same) => [same.clientLeft, same.clientTop]);
  // A point means whatever is there, even if it moves.
  return { element, spot, options: { position: { x: spot.middle.x - left, y: spot.middle.y - top }, force: !spot.start } };
}

// A click may take long on a busy machine, but one that cannot land should not be tried for as long.
async function refuseIfBlocked({ element, options }) {
  const isClear = await element.evaluate((same) => {
    const top = same.getRootNode().elementFromPoint(...window[Symbol.for("sidekick")].middleOf(same));
    return same.contains(top) && !same.closest(":disabled, [aria-disabled=true]");
  });
  if (isClear) return;
  await element.click({ ...options, trial: true, timeout: 2000 }).catch((error) => {
    if (/intercepts pointer events|element is not (enabled|visible)/.test(error.message)) throw error;
  });
}

// On Linux a real middle button would paste what the user last selected. With this key a link opens in a new tab too.
function click({ element, options }, { button, double }) {
  const how = button === "middle" ? { modifiers: ["ControlOrMeta"] } : { button };
  return element[double ? "dblclick" : "click"]({ ...options, ...how, timeout });
}

const hover = ({ element, options }) => element.hover({ ...options, timeout });

async function pointOf({ element, spot }, part = "middle") {
  const box = await element.boundingBox();
  if (!box) throw new Error("element is not visible");
  const { x, y } = spot?.[part] ?? spot?.middle ?? { x: box.width / 2, y: box.height / 2 };
  return { x: box.x + x, y: box.y + y, box };
}

// Words that cannot be moved are selected, from the first letter of `start` to the last of the end.
async function drag(page, start, stops) {
  const isText = start.spot?.start && (await start.element.evaluate((same) => {
    const sidekick = window[Symbol.for("sidekick")];
    const style = getComputedStyle(same);
    return same.isContentEditable || (style.userSelect !== "none" && /^(auto|text)$/.test(style.cursor) && !same.closest("[draggable=true]") && !sidekick.givenTo(same));
  }));
  const end = stops.at(-1);
  const isFixed = (place) => place.options.force;
  if (![start, ...stops].some(isFixed)) for (const { element } of [end, start]) await element.scrollIntoViewIfNeeded({ timeout });
  const from = await pointOf(start, isText ? "start" : "middle");
  const path = await Promise.all(stops.map((stop) => pointOf(stop, isText ? "end" : "middle")));
  const { width, height } = await page.evaluate(() => ({ width: innerWidth, height: innerHeight }));
  const isInView = ({ x, y }) => x >= 0 && y >= 0 && x < width && y < height;
  if (!isInView(from)) throw new Error("The start is out of view. Scroll to it first.");
  await start.element.evaluate(() => getSelection().removeAllRanges()); // or the selection itself would be dragged
  await page.mouse.move(from.x, from.y);
  await page.mouse.down();
  try {
    if (!isInView(path.at(-1))) {
      await page.mouse.move(from.x + 6, from.y + 6, { steps: 2 });
      await end.element.scrollIntoViewIfNeeded({ timeout });
      path[path.length - 1] = await pointOf(end, isText ? "end" : "middle");
    }
    const to = path.at(-1);
    // An item takes the place of another only once it is past that one's middle.
    const isAlike = ["width", "height"].some((side) => Math.abs(to.box[side] - from.box[side]) < 2);
    if (!isText && !isFixed(end) && isAlike) {
      const past = (gap, size) => (Math.abs(gap) < size / 2 ? 0 : (Math.sign(gap) * size) / 4);
      Object.assign(to, { x: to.x + past(to.x - from.x, to.box.width), y: to.y + past(to.y - from.y, to.box.height) });
    }
    for (const { x, y } of path) await page.mouse.move(x, y, { steps: path.length > 1 ? 3 : 12 });
    await sleep(60); // libraries look for what is underneath on a timer
    await page.mouse.move(to.x, to.y);
  } finally {
    await page.mouse.up();
  }
  const selected = await onElement(start.element, "selected").catch(() => "");
  const box = await start.element.boundingBox().catch(() => null);
  const hasMoved = box && (box.x !== from.box.x || box.y !== from.box.y);
  return { selected, middle: hasMoved ? [box.x + box.width / 2, box.y + box.height / 2].map(Math.round).join() : "" };
}

// By some `screens`, or else to the end of what is drawn. It passes each screen on the way, so that those load too.
async function scroll(page, place, { up, screens }) {
  const element = place?.element ?? (await page.locator(":root").elementHandle());
  const hasMore = await element.evaluate(async (target, { up, screens, mostSteps }) => {
    const { findAll, parent } = window[Symbol.for("sidekick")];
    const scrolls = (box) => box.scrollHeight > box.clientHeight + 1 && /auto|scroll/.test(getComputedStyle(box).overflowY);
    const isRoot = target === document.documentElement;
    while (!isRoot && target && !scrolls(target)) target = parent(target);
    const area = (box) => box.clientWidth * box.clientHeight;
    const largest = isRoot && findAll(document, "*").filter(scrolls).sort((a, b) => area(b) - area(a))[0];
    let hasMore = false;
    for (const box of isRoot || !target ? [document.scrollingElement, largest] : [target]) {
      if (!box) continue;
      // A list that draws only the rows in view leaves its end empty, and must be read a screen at a time.
      const rows = [...box.querySelectorAll(":not(:has(*))")].map((row) => row.getBoundingClientRect()).filter((row) => row.height);
      const top = box === document.scrollingElement ? 0 : box.getBoundingClientRect().top;
      const ahead = (row) => (up ? top + box.clientHeight - row.top : row.bottom - top);
      const drawn = box.localName === "textarea" ? box.scrollHeight : rows.map(ahead).reduce((a, b) => Math.max(a, b), 0);
      const screen = box.clientHeight * 0.9;
      const reach = screens ? screens * screen : Math.max(drawn - 40, screen);
      const steps = Math.min(Math.ceil(reach / screen), mostSteps);
      for (let step = 0, before = -1; step < steps && box.scrollTop !== before; step++) {
        before = box.scrollTop;
        box.scrollBy({ top: ((up ? -1 : 1) * reach) / steps, behavior: "instant" });
        // A tab in the background draws no frames.
        await new Promise((resolve) => (requestAnimationFrame(() => requestAnimationFrame(resolve)), setTimeout(resolve, 100)));
      }
      hasMore ||= (up ? box.scrollTop : box.scrollHeight - box.clientHeight - box.scrollTop) > 1;
      if (screens && box.scrollTop) break; // a screen of the page, or else of its main pane
    }
    return hasMore;
  }, { up, screens, mostSteps: MOST_SCROLL_STEPS });
  await sleep(50); // scroll events and intersection observers run with the next frame
  return hasMore;
}

module.exports = { click, drag, hover, placeOf, refuseIfBlocked, scroll };
