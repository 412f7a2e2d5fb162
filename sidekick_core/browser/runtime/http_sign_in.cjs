// A site's HTTP sign-in. Chromium asks for it in a box of its own, which the live screen does not show.
const { remember } = require("./secrets.cjs");

const asking = new WeakMap(); // a page, to the address that wants a name and a password

function watchForSignIn(tabs, page) {
  page.on("request", (request) => tabs.isNavigation(request, page) && asking.delete(page));
  page.on("response", (response) => {
    const asks = response.status() === 401 && /\b(basic|digest|ntlm)\b/i.test(response.headers()["www-authenticate"] ?? "");
    if (asks && tabs.isNavigation(response.request(), page)) asking.set(page, response.url());
  });
}

const originAsking = (page) => URL.parse(asking.get(page))?.origin ?? "";

// `origin` is the one that the user saw, and the only one to get the password. Chromium keeps it until it closes.
async function signIn(tabs, { origin, user, text: password }) {
  const { page } = tabs.current;
  if (!origin || origin !== originAsking(page)) return;
  remember({ name: "password", kind: "password", value: password });
  tabs.signIns.origins.add(origin);
  await tabs.context.setHTTPCredentials({ username: user, password, origin });
  await page.goto(asking.get(page), { waitUntil: "commit" }).finally(() => tabs.context.setHTTPCredentials(null));
}

module.exports = { originAsking, signIn, watchForSignIn };
