// Joins the trees of a page's frames into one, and finds a target again in whichever frame it is.
const { markFields } = require("../runtime/secrets.cjs");
const { inPage, loadedFrames, onElement, within } = require("../runtime/tabs.cjs");

const PAGE_PATIENCE = 20000;
const FRAME_PATIENCE = 3000;
const numbers = new WeakMap();
let counted = 0;

const numberOf = (frame) => numbers.get(frame) ?? numbers.set(frame, ++counted).get(frame);
const nodesOf = (node) => [node, ...(node.children ?? []).flatMap((child) => (child.role ? nodesOf(child) : []))];

async function readFrame(frame, found) {
  const tree = JSON.parse(await inPage(frame, "readTree"));
  const nodes = nodesOf(tree);
  const prefix = `${numberOf(frame)}:`;
  for (const node of nodes) if (node.ref) node.ref = prefix + node.ref;
  found.hasSecrets ||= tree.hasSecrets;
  const embedded = nodes.filter((node) => node.owner);
  const fill = async (child) => {
    const ref = await onElement(await child.frameElement(), "givenTo");
    const node = embedded.find(({ owner }) => owner === ref);
    if (!node) return;
    const { children, baseURI, contentType } = await readFrame(child, found);
    Object.assign(node, contentType === "application/pdf" ? { contentType, url: child.url() } : { children, baseURI, contentType });
  };
  // A lazy frame has no address yet, and would never answer.
  if (embedded.length) await Promise.all(frame.childFrames().filter((child) => child.url()).map((child) => within(FRAME_PATIENCE, fill(child))));
  for (const node of embedded) {
    const isFile = node.contentType ? node.contentType === "application/pdf" : /\.pdf\b/i.test(node.url) || !node.tag.endsWith("frame");
    if (isFile) Object.assign(node, { role: "document", ref: prefix + node.owner });
  }
  return tree;
}

async function readPage(page) {
  const found = {};
  const late = Object.assign(new Error("The page does not answer."), { name: "TimeoutError" });
  let timer;
  const patience = new Promise((_, reject) => (timer = setTimeout(reject, PAGE_PATIENCE, late)));
  const tree = await Promise.race([readFrame(page.mainFrame(), found), patience]).finally(() => clearTimeout(timer));
  if (found.hasSecrets) await markFields(page); // so that they stay masked where the page repeats them
  return tree;
}

async function elementIn(frame, method, argument) {
  const handle = await frame.evaluateHandle(([name, value]) => window[Symbol.for("sidekick")][name](value), [method, argument]);
  return handle.asElement();
}

async function onlyOne(page, kind, value) {
  const frames = loadedFrames(page);
  const counts = await Promise.all(frames.map((frame) => within(FRAME_PATIENCE, inPage(frame, `count${kind}`, value), 0)));
  return counts.reduce((a, b) => a + b, 0) === 1 ? elementIn(frames[counts.indexOf(1)], `at${kind}`, value) : null;
}

const FINDERS = {
  async ref(page, address) {
    const [number, ref] = address.split(":");
    const frame = page.frames().find((one) => numbers.get(one) === Number(number));
    return frame ? elementIn(frame, "atRef", ref) : null;
  },

  id: (page, id) => onlyOne(page, "Id", id),
  words: (page, words) => onlyOne(page, "Words", words),

  async point(page, point) {
    let [x, y] = point.split(",").map(Number);
    for (let frame = page.mainFrame(); ; ) {
      const element = await elementIn(frame, "atPoint", [x, y]);
      frame = await element?.contentFrame();
      if (!frame?.url()) return element;
      [x, y] = await element.evaluate((owner, [x, y]) => {
        const [box, style] = [owner.getBoundingClientRect(), getComputedStyle(owner)];
        return [x - box.x - owner.clientLeft - parseFloat(style.paddingLeft), y - box.y - owner.clientTop - parseFloat(style.paddingTop)];
      }, [x, y]);
    }
  },
};

// The element that one of Refs.selector's selectors names, or with none the one that has the keyboard.
async function findIn(page, selector) {
  const [, kind, value] = /^(\w+)=(.*)$/s.exec(selector) ?? [];
  if (kind) return FINDERS[kind](page, value);
  for (let frame = page.mainFrame(); ; ) {
    const element = await elementIn(frame, "focused");
    frame = await element.contentFrame();
    if (!frame) return element;
  }
}

async function placesOfRefs(page) {
  const places = await within(FRAME_PATIENCE, inPage(page.mainFrame(), "placesOfRefs"), []);
  return Object.fromEntries(places.map(([ref, ...box]) => [`${numberOf(page.mainFrame())}:${ref}`, box]));
}

module.exports = { findIn, placesOfRefs, readPage };
