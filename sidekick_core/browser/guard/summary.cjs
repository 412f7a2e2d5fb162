// A card's summary (summary.js) from all of a page's frames, and its pictures.
const { maskedScreenshot } = require("../runtime/secrets.cjs");
const { inPage, loadedFrames, onElement, within } = require("../runtime/tabs.cjs");

const PICTURE = { width: 860, height: 560, leastWidth: 520, leastHeight: 120, margin: 20 };
const MOST_PICTURES = 3;
const FRAME_PATIENCE = 3000;
let places = []; // of the last summary's lines: the frame of each, and its number there

// A payment frame's order stands in the page around it, and an order's summary may stand in a frame.
async function summarise(page, control, money) {
  const [own, summary] = [await control.ownerFrame(), await onElement(control, "summarise", money)];
  const read = async (frame) => {
    if (frame === own) return summary.lines;
    const isShown = !frame.parentFrame() || (await (await frame.frameElement()).isVisible());
    const { lines } = isShown ? await onElement(await frame.evaluateHandle(() => document.body), "summarise", money) : { lines: [] };
    return frame.parentFrame() ? lines.map((line) => ({ ...line, place: "far" })) : lines;
  };
  const frames = loadedFrames(page);
  const found = await Promise.all(frames.map((frame) => (frame.parentFrame() ? within(FRAME_PATIENCE, read(frame), []) : read(frame))));
  places = found.flatMap((lines, at) => lines.map((_, index) => ({ frame: frames[at], index })));
  return { ...summary, lines: found.flatMap((lines, at) => lines.map((line) => ({ ...line, block: `${at}:${line.block}` }))) };
}

async function pictureOf(page, element, method, index) {
  const part = await onElement(element, method, { index, most: PICTURE });
  const [box, screen] = [await element.boundingBox(), await page.evaluate(() => [innerWidth, innerHeight])];
  if (!box) return maskedScreenshot(page);
  const span = (start, length, least, most) => {
    const size = Math.min(most, Math.max(least, length + 2 * PICTURE.margin));
    return [Math.max(0, Math.min(most - size, start + length / 2 - size / 2)), size];
  };
  const [x, width] = span(box.x + part.x, part.width, PICTURE.leastWidth, screen[0]);
  const [y, height] = span(box.y + part.y, part.height, PICTURE.leastHeight * (index === undefined ? 2 : 1), screen[1]);
  return maskedScreenshot(page, { clip: { x, y, width, height }, quality: 80 });
}

// The control, marked, and then those of the summary's `lines` that are not in a picture yet.
async function pictures(page, control, lines) {
  const inEachFrame = (method) => Promise.all(loadedFrames(page).map((one) => within(1000, inPage(one, method))));
  const isPage = await control.evaluate((same) => same.matches("html, body"));
  await inEachFrame("beforePicture");
  try {
    const taken = [await (isPage ? maskedScreenshot(page) : pictureOf(page, control, "cropControl"))];
    for (let missing = lines.map((line) => places[line]).filter(Boolean); taken.length < MOST_PICTURES; ) {
      const isShown = await Promise.all(missing.map(({ frame, index }) => inPage(frame, "isInLastCrop", index)));
      missing = missing.filter((_, at) => !isShown[at]);
      if (!missing.length) break;
      const { frame, index } = missing.shift();
      const element = await frame.evaluateHandle((at) => window[Symbol.for("sidekick")].elementOfLine(at), index);
      taken.push(await pictureOf(page, element, "cropLine", index));
    }
    return taken;
  } finally {
    await inEachFrame("afterPicture");
  }
}

module.exports = { pictures, summarise };
