// What password, code and card fields hold is taken out here, so that it never reaches Sidekick's own process.
const { createHmac, randomBytes } = require("node:crypto");
const { inPage, loadedFrames, within } = require("./tabs.cjs");

const MASK = "••••";
const PARAMETER = /(?<=[?&#;])([^=&#\s]+)=([^&#\s]+)/g;
const ADDRESS_PART = /(?<=[/=:])[^/=:?&#@\s]+/g;
const known = new Set();
const short = { passwords: new Set(), pairs: new Set(), values: new Set() };
const passwordNames = new Set(["password", "passwd", "pwd"]);
const key = randomBytes(32);

const inForm = (text) => new URLSearchParams({ text }).toString().slice("text=".length);

// A page may repeat a secret in its text or its address. A short one would match ordinary words and numbers, so it
// is looked for only as a whole part of an address.
function remember({ name, kind, value }) {
  if (kind === "password" && name.length > 2) passwordNames.add(inForm(name));
  if (!value) return;
  const whole = value.toWellFormed();
  for (const form of [value, encodeURIComponent(whole), encodeURI(whole), inForm(value)]) {
    if (value.length >= 6) known.add(form);
    else if (kind === "password" && value.length > 2) short.passwords.add(form);
    short.pairs.add(`${inForm(name)}=${form}`);
  }
  short.values.add(value);
}

// Marks the secret fields of every frame, and returns the frames that answered.
async function markFields(page) {
  const frames = loadedFrames(page);
  const fields = await Promise.all(frames.map((frame) => within(3000, inPage(frame, "secretFields"), null)));
  fields.flat().filter(Boolean).forEach(remember);
  return frames.filter((_, index) => fields[index]);
}

// For a name and value that a request carries.
const maskValue = (name, value) => (passwordNames.has(inForm(name)) || (value.length > 1 && short.values.has(value)) ? MASK : value);

// The digest shows that a value changed without giving it away.
function maskControl(control) {
  for (const field of [control.field, ...control.fields]) {
    if (!field?.secret || !field.value) continue;
    Object.assign(field, { value: MASK, digest: createHmac("sha256", key).update(field.value).digest("hex").slice(0, 16) });
  }
  if (control.default_button) maskControl(control.default_button);
  return control;
}

function scrub(value) {
  const secrets = [...known].sort((a, b) => b.length - a.length);
  const clean = (text) =>
    secrets
      .reduce((rest, secret) => rest.replaceAll(secret, MASK), text.toWellFormed())
      .replace(PARAMETER, (pair, name) => (passwordNames.has(name) || short.pairs.has(pair) ? `${name}=${MASK}` : pair))
      .replace(ADDRESS_PART, (part) => (short.passwords.has(part) ? MASK : part));
  const structural = ["role", "ref", "type", "secret", "selector", "path"];
  return JSON.parse(JSON.stringify(value, (name, item) => (typeof item === "string" && !structural.includes(name) ? clean(item) : item)));
}

async function maskedScreenshot(page, options = {}, frames = null) {
  frames ??= await markFields(page);
  const mask = frames.map((frame) => frame.locator("[data-sidekick-secret]"));
  if (!frames.includes(page.mainFrame())) throw new Error("The page is too busy for a screenshot.");
  // A frame that could not be searched for secrets is covered whole.
  if (frames.length < loadedFrames(page).length) mask.push(page.locator("iframe"));
  const usual = { type: "jpeg", quality: 60, scale: "css", timeout: 10000 };
  return (await page.screenshot({ ...usual, ...options, mask, maskColor: "#444" })).toString("base64");
}

// A screenshot for a model takes two steps, since Sidekick's own process says what is private in each frame's text.
let toCover = [];

async function textsToCover(page) {
  const frames = await markFields(page);
  const texts = await Promise.all(frames.map((frame) => within(3000, inPage(frame, "textToCover"), null)));
  toCover = frames.filter((_, index) => texts[index] !== null);
  const blank = (text) => [...known].reduce((rest, secret) => rest.replaceAll(secret, "█".repeat(secret.length)), text);
  return texts.filter((text) => text !== null).map(blank);
}

async function coveredScreenshot(page, blanked) {
  const done = await Promise.all(toCover.map((frame, index) => within(3000, inPage(frame, "cover", blanked[index]).then(() => true), false)));
  try {
    return await maskedScreenshot(page, {}, toCover.filter((_, index) => done[index]));
  } finally {
    await Promise.all(toCover.splice(0).map((frame) => within(3000, inPage(frame, "uncover"))));
  }
}

module.exports = { coveredScreenshot, textsToCover, markFields, maskControl, maskValue, maskedScreenshot, remember, scrub };
