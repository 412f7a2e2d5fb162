// The live screen, and the user's hand on it.
const { signIn } = require("./http_sign_in.cjs");
const { markFields } = require("./secrets.cjs");
const { within } = require("./tabs.cjs");

const UNWATCHED = 5000;
let cast = null;
let frames = 0;

// Frames are made only while somebody asks for them.
async function latestFrame(page) {
  const size = page.viewportSize() ?? { width: 1600, height: 1200 };
  if (cast?.page !== page || cast.width !== size.width) {
    const previous = cast;
    const mine = (cast = { page, width: size.width, frame: null });
    mine.stop = () => {
      clearTimeout(mine.timer);
      if (cast === mine) cast = null;
      return within(1000, page.screencast.stop());
    };
    mine.timer = setTimeout(mine.stop, UNWATCHED);
    await previous?.stop();
    const onFrame = ({ data, viewportWidth, viewportHeight }) => {
      mine.frame = { number: ++frames, data, width: viewportWidth, height: viewportHeight };
    };
    await within(1000, page.screencast.start({ onFrame, size, quality: 65 }));
  }
  cast?.timer.refresh();
  return cast?.frame;
}

// The system draws a native dropdown's list outside the page, where no frame shows it.
function drawListsInPage() {
  if (window[Symbol.for("sidekick")].lists) return;
  const sheet = (window[Symbol.for("sidekick")].lists = new CSSStyleSheet());
  sheet.replaceSync("select, ::picker(select) { appearance: base-select !important }");
  document.adoptedStyleSheets.push(sheet);
}

const HAND = {
  async down({ page }, { x, y, count }) {
    await Promise.all((await markFields(page)).map((frame) => within(250, frame.evaluate(drawListsInPage))));
    await page.mouse.move(x, y);
    await page.mouse.down({ clickCount: count });
  },
  move: ({ page }, { x, y }) => page.mouse.move(x, y),
  up: ({ page }, { count }) => page.mouse.up({ clickCount: count }),
  async wheel({ page }, { x, y, dx, dy }) {
    await page.mouse.move(x, y);
    await page.mouse.wheel(dx, dy);
  },
  async key({ page }, { key }) {
    if (key === "Enter") await markFields(page);
    await page.keyboard.press(key);
  },
  // Key by key where it is short, since code boxes move on at each digit.
  text: ({ page }, { text }) => (text.length <= 12 && !/[\r\n]/.test(text) ? page.keyboard.type(text) : page.keyboard.insertText(text)),
  back: ({ page }) => page.goBack({ waitUntil: "commit" }),
  dialog: ({ dialog }, { accept, text }) => (accept ? dialog.accept(text) : dialog.dismiss()),
  // A phone gets the site's own narrow layout. A window keeps the size that its user gave it.
  async fit(tab, { width, height }) {
    if (!tab.page.viewportSize()) return;
    tab.usualSize ??= tab.page.viewportSize();
    await tab.page.setViewportSize({ width, height });
  },
};

async function handle(tabs, events) {
  for (const event of events) {
    const perform = (tab) => within(10000, HAND[event.type](tab, event));
    if (event.type === "sign-in") await within(15000, signIn(tabs, event));
    else if (event.type !== "dialog") await tabs.unlessDialog(perform);
    else if (tabs.current.dialog) await perform(tabs.current);
  }
}

async function restoreSize(tab) {
  const size = tab.usualSize;
  tab.usualSize = null;
  if (size) await within(2000, tab.page.setViewportSize(size));
}

module.exports = { handle, latestFrame, restoreSize };
