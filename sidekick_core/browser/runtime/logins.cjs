// Reads and changes what the browser stores for sites. logins.py decides what is kept.
const { within } = require("./tabs.cjs");

const isWithin = (host, site) => `.${host}`.endsWith(`.${site}`);

// A thorough look opens a hidden page for each site that was visited. A quick one sees only the open tabs.
async function storage({ context, all }, thorough) {
  if (thorough) return context.storageState({ indexedDB: true });
  const read = () => ({ origin, localStorage: Object.entries(localStorage).map(([name, value]) => ({ name, value })) });
  const readable = all.filter(({ page, dialog }) => !dialog && page.url().startsWith("http"));
  const origins = await Promise.all(readable.map(({ page }) => within(500, page.evaluate(read), null)));
  return { cookies: await context.cookies(), origins: origins.filter(Boolean) };
}

async function clear({ current }, origins, storageTypes) {
  for (const { origin } of origins) await (await current.session).send("Storage.clearDataForOrigin", { origin, storageTypes });
}

async function forgetSites(tabs, sites) {
  const isForgotten = (host) => sites.some((site) => isWithin(host, site));
  const { cookies, origins } = await storage(tabs, true);
  const stores = origins.filter(({ origin }) => isForgotten(new URL(origin).hostname));
  for (const { domain } of cookies) if (isForgotten(domain)) await tabs.context.clearCookies({ domain });
  await clear(tabs, stores, "all");
  // A page that kept its login in storage also has it in memory.
  for (const { page, dialog } of tabs.all.filter(({ page }) => isForgotten(URL.parse(page.url())?.hostname))) {
    await dialog?.dismiss().catch(() => {});
    const hadSession = await within(500, page.evaluate(() => [sessionStorage.length > 0, sessionStorage.clear()][0]), false);
    if (stores.length || hadSession) await within(10000, page.goto(page.url().split("#")[0]));
  }
}

// An open page takes new items itself. Otherwise Playwright can only replace what all sites store.
async function store(tabs, items, databases) {
  const originOf = ({ page }) => URL.parse(page.url())?.origin;
  const tabAt = (origin) => tabs.all.find((tab) => !tab.dialog && originOf(tab) === origin);
  const write = ([name, value]) => (value === null ? localStorage.removeItem(name) : localStorage.setItem(name, value));
  if (!databases.length && items.every(([origin]) => tabAt(origin))) {
    for (const [origin, ...item] of items) await tabAt(origin).page.evaluate(write, item);
    return;
  }
  const { origins } = await storage(tabs, true);
  const at = (origin) => origins.find((one) => one.origin === origin) ?? origins[origins.push({ origin, localStorage: [] }) - 1];
  for (const [origin, name, value] of items) {
    at(origin).localStorage = [...at(origin).localStorage.filter((item) => item.name !== name), ...(value === null ? [] : [{ name, value }])];
  }
  // A database that a page holds open could not be replaced.
  await clear(tabs, origins.filter(({ indexedDB }) => indexedDB?.length), "indexeddb");
  for (const [origin, indexedDB] of databases) at(origin).indexedDB = indexedDB ?? [];
  for (const origin of tabs.all.map(originOf)) if (origin?.startsWith("http")) at(origin); // or later looks would pass over it
  await tabs.context.setStorageState({ cookies: await tabs.context.cookies(), origins });
}

async function change(tabs, { forget, add, remove, items, databases }) {
  if (forget.length) await forgetSites(tabs, forget);
  await store(tabs, items, databases);
  for (const cookie of remove) await tabs.context.clearCookies(cookie);
  await tabs.context.addCookies(add);
}

module.exports = { change, storage };
