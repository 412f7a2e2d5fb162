// The keyboard: typing as a person does, changing one passage, setting a slider, and copying within the page.
const { findIn } = require("../reading/frames.cjs");
const { onElement, sleep } = require("../runtime/tabs.cjs");

const MOST_KEYS = 80; // of a longer text, the start goes in at once
const MOST_STEPS = 1500;
const timeout = 15000;

// Playwright has keys only for an American keyboard.
async function pressKeyFor(tab, letter) {
  if (/^[ -~]$/.test(letter)) return tab.page.keyboard.type(letter);
  const session = await tab.session;
  await session.send("Input.dispatchKeyEvent", { type: "keyDown", key: letter, text: letter });
  await session.send("Input.dispatchKeyEvent", { type: "keyUp", key: letter });
}

// A line break is never a key, since Enter may send. Returns whether the page moved the keyboard on meanwhile.
async function enter(tab, field, text, mostKeys) {
  const letters = [...text];
  const cut = Math.max(letters.length - mostKeys, letters.findLastIndex((letter) => /\p{Cc}/u.test(letter)) + 1);
  const { dialogs } = tab;
  const frame = await field.ownerFrame();
  let hasMoved = false;
  if (!text) await tab.page.keyboard.press("Delete");
  if (cut > 0) await tab.page.keyboard.insertText(letters.slice(0, cut).join(""));
  for (const letter of letters.slice(cut)) {
    // Outside a field, a key would press a button or be a shortcut.
    const keyboard = await frame.evaluate((first) => {
      const { focused, kindOf, select } = window[Symbol.for("sidekick")];
      const now = focused();
      if (!document.hasFocus() || !/plain|rich|relay/.test(kindOf(now))) return "lost";
      if (now !== first && now.maxLength > 0 && now.value.length >= now.maxLength) select(now);
      return now === first || !first.isConnected ? "kept" : "moved";
    }, field);
    if (keyboard === "lost" || tab.dialogs !== dialogs) return true;
    hasMoved ||= keyboard === "moved";
    await pressKeyFor(tab, letter);
  }
  return hasMoved;
}

// The smallest change that puts `text` in place of `passage`, so that what both share keeps its formatting.
function changeOf(held, passage, text) {
  const at = held.indexOf(passage);
  if (at < 0) throw new Error("The field does not hold that passage. Give it exactly, with its spaces and line breaks.");
  if (held.includes(passage, at + 1)) throw new Error("The field holds that passage more than once. Give more of the words around it.");
  const [old, fresh] = [[...passage], [...text]];
  let [start, end] = [at, at + passage.length];
  while (old.length && old[0] === fresh[0]) start += (fresh.shift(), old.shift()).length;
  while (old.length && old.at(-1) === fresh.at(-1)) end -= (fresh.pop(), old.pop()).length;
  return { start, end, text: fresh.join(""), wanted: held.slice(0, at) + text + held.slice(at + passage.length) };
}

const copy = async (page) => onElement(await findIn(page, ""), "copy");

async function paste(page, text) {
  if (!(await onElement(await findIn(page, ""), "paste", text))) await page.keyboard.insertText(text);
}

// Keys would be indented and have their brackets closed, so the whole text is pasted.
async function typeCode({ page }, field, { text, replace }) {
  const selectAll = async () => {
    await page.keyboard.press("ControlOrMeta+a");
    const isPartial = await field.evaluate((same) => window[Symbol.for("sidekick")].editorAt(same).isPartial);
    return isPartial ? copy(page) : onElement(field, "valueOf");
  };
  const before = await selectAll();
  try {
    const wanted = replace ? changeOf(before, replace, text).wanted : text;
    await (wanted ? paste(page, wanted) : page.keyboard.press("Delete"));
    for (let wait = 0; wait < 10 && wanted !== before && (await onElement(field, "valueOf")) === before; wait++) await sleep(50);
    await sleep(50);
    return { wanted, held: await selectAll() };
  } finally {
    await page.keyboard.press("ArrowRight");
  }
}

// Keys go to whatever has the keyboard, which a hidden field, or one behind a dialog, cannot take.
async function focus(field) {
  await field.focus();
  if (!(await field.evaluate((same) => same.matches(":focus-within") || same === document.activeElement))) throw new Error("element is not visible");
  return field;
}

// Suggestion lists wait for a press of the mouse, which may open another field to type in.
async function reach(field) {
  const before = await field.evaluateHandle((same) => {
    const { bringIntoView, elementAt, middleOf, focused } = window[Symbol.for("sidekick")];
    bringIntoView(same);
    const isOpen = focused() === same && same.ariaExpanded === "true";
    return elementAt(...middleOf(same)) === same && !isOpen ? focused() : null;
  });
  if (!before.asElement()) return focus(field);
  await field.click({ force: true, timeout });
  const opened = await field.evaluateHandle((same, before) => {
    const { focused, kindOf, mark } = window[Symbol.for("sidekick")];
    return focused() !== before && kindOf(focused()) === "plain" && mark(focused()) === mark(same) ? focused() : same;
  }, before);
  return focus(opened);
}

async function slide({ page }, slider, text) {
  const wanted = Number(text.replace(/[^\d.-]/g, "") || NaN);
  if (Number.isNaN(wanted)) throw new Error("A slider takes a number.");
  const read = () => slider.evaluate((same) => Number(same.localName === "input" ? same.value : window[Symbol.for("sidekick")].aria(same, "ariaValueNow")));
  const native = await slider.evaluate((same, wanted) => same.localName === "input" && Object.assign(same.cloneNode(), { value: wanted }).value, wanted);
  if (native) {
    // Many pages take the value only when the mouse lets go. A real press could land on another slider's thumb.
    const mouse = { pointerId: 1, pointerType: "mouse", isPrimary: true };
    for (const type of ["pointerdown", "mousedown"]) await slider.dispatchEvent(type, { ...mouse, buttons: 1 });
    await slider.fill(native, { force: true, timeout });
    for (const type of ["pointerup", "mouseup"]) await slider.dispatchEvent(type, mouse).catch(() => {}); // it may be gone
    return;
  }
  const hasKeys = await focus(slider).catch(() => false);
  const first = await read();
  let [now, steps] = [first, 0];
  for (const keys of [["PageUp", "PageDown"], ["ArrowRight", "ArrowLeft"], ["ArrowUp", "ArrowDown"]]) {
    while (hasKeys && now !== wanted && steps++ < MOST_STEPS) {
      const [before, isBelow] = [now, now < wanted];
      await page.keyboard.press(keys[isBelow ? 0 : 1]);
      now = await read();
      if (now === before) now = (await sleep(40), await read()); // it may be drawn a frame later
      if (now === before || now < wanted !== isBelow || now < before === isBelow) break;
    }
  }
  if (now === first && now !== wanted) await slideByMouse(page, slider, wanted, read);
}

// Halves the stretch of the track in which the value must lie.
async function slideByMouse(page, slider, wanted, read) {
  await slider.hover({ timeout });
  const { y, height } = await slider.boundingBox();
  let [low, high] = [0, await page.evaluate(() => innerWidth)];
  await page.mouse.down();
  try {
    while (high - low > 0.5) {
      const x = (low + high) / 2;
      await page.mouse.move(x, y + height / 2);
      const now = (await sleep(20), await read());
      if (now === wanted) return;
      [low, high] = now < wanted ? [x, high] : [low, x];
    }
  } finally {
    await page.mouse.up();
  }
}

// Says what the field should now hold (`wanted`), and whatever else the result must mention.
async function type(tab, target, { text, replace, at_once: atOnce }) {
  const kind = await onElement(target, "kindOf");
  if (await target.isDisabled()) throw new Error("element is not enabled");
  if (replace && !/plain|rich|code/.test(kind)) throw new Error("This field has no passage to replace. Give its whole value.");
  if (!kind) throw new Error("Element is not an <input>");
  if (kind === "slider") return slide(tab, target, text).then(() => ({ wanted: null }));
  if (kind === "picked") return target.fill(text, { timeout }).then(() => ({ wanted: null }));
  const field = kind === "plain" && !replace ? await reach(target) : await focus(target);
  if (kind === "code") return typeCode(tab, field, { text, replace });
  if (kind === "relay") return { is_relay: true, has_moved: await enter(tab, field, text, Infinity) };
  let change = { text, wanted: text };
  if (replace) {
    change = changeOf(await onElement(field, "valueOf"), replace, text);
    if (change.start === change.end && !change.text) return { wanted: change.wanted };
    // An email or number field cannot be selected in part.
    if (await field.evaluate((same) => same.selectionStart === null)) change = { text: change.wanted, wanted: change.wanted };
  }
  // An editor with a model of its own follows its own select-all, and learns of any other selection a moment later.
  if (kind === "rich" && !replace) await tab.page.keyboard.press("ControlOrMeta+a");
  else await field.evaluate((same, { start, end }) => window[Symbol.for("sidekick")].select(same, start, end), change);
  if (kind === "rich") await sleep(50);
  // Editors turn keys such as "1. " into formatting. One key is enough to open their lists of names.
  // After several lines, Chromium leaves the caret in the wrong place for it.
  const mostKeys = kind === "plain" ? MOST_KEYS * !atOnce : Number(/^.*[\p{L}\p{N}]$/u.test(change.text));
  const isElsewhere = await field.evaluate((same, first) => same !== first, target).catch(() => true);
  return { wanted: change.wanted, has_moved: (await enter(tab, field, change.text, mostKeys)) || isElsewhere };
}

module.exports = { copy, paste, type };
