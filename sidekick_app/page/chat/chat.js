// Shows one conversation, and keeps it up to date by asking the server for what it has not seen.

const scroller = $(".scroller");
const turns = $(".turns");
const POLL_MS = { working: 200, resting: 5000, hidden: 15000 };
// A card that follows a decision is shut for a moment, so that a double or impatient click cannot land on it.
const SETTLING_MS = 700;
const IMPATIENT_MS = 15000;
const TYPING_MS = 600;

let conversation = "";
let seen = null;
let timer;
let delay = 0;
let polls = 0;
let following = true;
let restAtAnswer = true; // until the reader moves on from it
let decidedAt = 0;
let emptyPlan;
let editTimer;
const lateClicks = new Map();

function showPlan(html) {
  const holder = document.querySelector("#plan .plan")?.parentElement;
  if (!holder) return;
  emptyPlan ??= holder.innerHTML;
  const scrolled = holder.querySelector("ol")?.scrollTop ?? 0;
  if (fill(holder, html ?? emptyPlan)) holder.querySelector("ol")?.scrollTo(0, scrolled);
}

function showTurn({ index, open, slots, steps, jobs }) {
  const turn = turns.children[index] ?? turns.appendChild($(".turn-frame").content.firstElementChild.cloneNode(true));
  // A draft stays until something takes its place. A gap between the two would throw the reader back.
  const dropDraft = () => fill(turn.querySelector(".progress"), "");
  for (const [name, html] of Object.entries(slots)) {
    const slot = turn.querySelector(`[data-slot=${name}]`);
    if (!fill(slot, html)) continue;
    arrived[name]?.(slot);
    if (["answer", "asides", "next"].includes(name)) dropDraft();
  }
  if (steps.length || !open) dropDraft();
  showJobs(turn.querySelector(".jobs"), jobs);
  const list = turn.querySelector(".steps");
  for (const step of steps) fill(list.children[step.index] ?? list.appendChild(make("li")), step.html);
  const work = turn.querySelector(".work");
  work.hidden = !slots.summary;
  // Steps fold at the end, unless the user has chosen or has scrolled up to read them.
  if (!work.dataset.chosen && (open || following)) work.open = open;
}

const arrived = {
  pictures: (slot) => slot.querySelectorAll("[data-picture]").forEach((figure) => nearView.observe(figure)),
  verdict(slot) {
    say(slot.querySelector("h2")?.textContent);
    restAtAnswer = true;
  },
  next(slot) {
    say(slot.querySelector("h2")?.textContent);
    if (slot.querySelector(".approval")) restoreTyping(slot.querySelector(".approval"));
    if (Date.now() > decidedAt + IMPATIENT_MS) return;
    const buttons = slot.querySelectorAll("button");
    buttons.forEach((button) => (button.disabled = true));
    setTimeout(() => buttons.forEach((button) => (button.disabled = false)), SETTLING_MS);
  },
};

const nearView = new IntersectionObserver((entries) => {
  for (const { target: figure } of entries.filter((entry) => entry.isIntersecting)) {
    nearView.unobserve(figure);
    call("picture", { path: figure.dataset.picture, at: Number(figure.dataset.at) }).then(
      ({ uri }) => Object.assign(figure.querySelector("img"), { src: uri, hidden: false }),
      () => (figure.textContent = `${figure.dataset.picture} could not be shown.`),
    );
  }
}, { root: scroller, rootMargin: "600px" });

function say(words) {
  if (words && seen) $("[role=status]").textContent = words;
}

function announceState() {
  const helpWanted = Boolean($(".approval.help"));
  announce("changed", { conversation, cursor: seen?.cursor ?? 0, status: seen?.status ?? "new", helpWanted });
}

async function poll() {
  clearTimeout(timer);
  if (!conversation) return;
  const mine = ++polls;
  const news = await call("poll", { conversation, seen }).catch((error) => ({ trouble: error.message }));
  if (mine !== polls) return;
  if (news.gone) return open("", "replaceState");
  tell($(".trouble"), news.trouble);
  if (news.seen) {
    news.turns?.forEach(showTurn);
    if (news.draft) fill($(".turn:last-child .progress"), news.draft);
    fill($(".doing"), news.activity);
    if (news.seen.title !== seen?.title) announce("titled", news.seen);
    seen = news.seen;
  }
  if (news.turns) {
    showPlan(news.plan);
    announceState();
  }
  const slowest = seen?.status === "working" && !news.trouble ? POLL_MS.working * 2 : POLL_MS.resting;
  delay = news.seen ? POLL_MS.working : Math.min(slowest, delay * 1.3 + 20);
  timer = setTimeout(poll, document.hidden ? POLL_MS.hidden : delay);
}

function open(id, remember) {
  conversation = window.sidekickConversation = id;
  const url = new URL(location.href);
  if (id) url.searchParams.set("c", id);
  else url.searchParams.delete("c");
  if (url.href !== location.href) history[remember](null, "", url);
  polls++;
  seen = null;
  following = true;
  turns.replaceChildren();
  fill($(".doing"), "");
  showPlan();
  tell($(".trouble"));
  showLateClick();
  $(".welcome").hidden = Boolean(id);
  $(".latest").hidden = true;
  announce("titled", { title: "" });
  announceState();
  poll();
}

function openFromUrl() {
  open(new URLSearchParams(location.search).get("c") ?? "", "replaceState");
}

// The view follows the end until the user scrolls up or opens something.
function toEnd() {
  following = true;
  $(".latest").hidden = true;
  // A card that is taller than the view is read from its top. So is an answer on a phone, which its verdict would fill.
  const rests = restAtAnswer && matchMedia("(max-width: 760px)").matches;
  const first = $(".approval") ?? (rests ? $(".turn:last-child:has(.verdict header):not(:has(.halt)) .answer") : null);
  const firstTop = first ? first.getBoundingClientRect().top - scroller.getBoundingClientRect().top : Infinity;
  scroller.scrollTop = Math.min(scroller.scrollHeight, scroller.scrollTop + firstTop - 12);
  lastTop = scroller.scrollTop;
}

let lastTop = 0;
const distanceToEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;
scroller.addEventListener("scroll", () => {
  if (scroller.scrollTop > lastTop) restAtAnswer = false;
  if (distanceToEnd() < 24) following = true;
  else if (scroller.scrollTop < lastTop) following = false;
  lastTop = scroller.scrollTop;
  $(".latest").hidden = following || !conversation;
});
const resized = new ResizeObserver(() => {
  if (!conversation) return;
  if (following && !$(".approval:focus-within")) toEnd();
  else if (distanceToEnd() < 24) following = true;
  $(".latest").hidden = following || distanceToEnd() < 200;
});
resized.observe($(".thread"));
resized.observe(scroller);

function typedOn(card) {
  const changed = [...card.querySelectorAll(".fields:not([hidden]) textarea")].filter((box) => box.value !== box.defaultValue);
  return {
    edits: Object.fromEntries(changed.map((box) => [box.name, box.value])),
    reason: card.querySelector(".declining input")?.value ?? "",
    unticked: ticks(card, false).join(" and "), // or `keepUnsent` would take them for a card number
  };
}

const ticks = (card, ticked) => [...card.querySelectorAll(".others [value]")].filter((box) => box.checked === ticked).map((box) => box.value);

/** The card's own action and the ticked others: rows of its batch, or like cards. */
function approveTogether(card) {
  const isBatch = card.querySelector(".others table");
  decide(card, true, isBatch ? { remember: "batch", leave_out: ticks(card, false).map(Number) } : { also: ticks(card, true) });
}

function countTicks(card) {
  const [count, left] = [ticks(card, true).length + 1, ticks(card, false).length];
  for (const box of card.querySelectorAll("td [value]")) box.closest("tr").classList.toggle("left", !box.checked);
  card.querySelector("[data-together]").textContent = `Approve ${left ? "" : "all "}${count.toLocaleString("en")}`;
  Object.assign(card.querySelector("[data-all]") ?? {}, { checked: !left, indeterminate: left > 0 && count > 1 });
}

function showAlike(button) {
  const card = button.closest(".approval");
  const hidden = card.querySelector(".others template");
  hidden.replaceWith(hidden.content);
  button.remove();
  following = false;
  card.querySelector("#approve").textContent = "Approve only the first";
  card.querySelector("#approve").classList.remove("primary");
  card.querySelector("[data-together]").hidden = false;
  card.querySelector(".others input").focus();
}

async function decide(card, approved, more) {
  const asked = { conversation, action: card.dataset.action, approved, ...more, ...typedOn(card) };
  card.focus({ preventScroll: true });
  card.ariaBusy = "true";
  decidedAt = Date.now();
  try {
    const { late } = await call("decide", asked);
    keepUnsent(asked.action, "");
    if (late) lateClicks.set(asked.conversation, late);
    showLateClick();
    following = true;
    if (card.contains(document.activeElement)) scroller.focus({ preventScroll: true });
  } catch (error) {
    card.ariaBusy = null;
    tell(card.querySelector("[role=alert]"), error.message, "bad");
  }
  poll();
}

// The card that was clicked is about to go, so this stands outside it.
function showLateClick() {
  $(".late").hidden = !lateClicks.has(conversation);
  tell($(".late p"), lateClicks.get(conversation));
}

function noteTyping(card) {
  keepUnsent(card.dataset.action, JSON.stringify(typedOn(card)));
  clearTimeout(editTimer);
  editTimer = setTimeout(checkEdit, TYPING_MS, card);
}

async function checkEdit(card) {
  const current = () => JSON.stringify(typedOn(card).edits);
  const checked = current();
  if (checked === (card.dataset.checked ?? "{}")) return;
  const asked = { conversation, action: card.dataset.action, edits: JSON.parse(checked) };
  const { refusal, ...parts } = await call("check_edit", asked).catch((error) => ({ refusal: error.message }));
  if (checked !== current()) return;
  card.dataset.checked = checked;
  tell(card.querySelector("[role=alert]"), refusal, "bad");
  for (const [name, html] of Object.entries(parts)) fill(card.querySelector(`.${name}`), html);
}

function restoreTyping(card) {
  const { edits = {}, reason, unticked } = JSON.parse(unsent(card.dataset.action) || "{}");
  const left = new Set(unticked?.split(" and "));
  for (const box of card.querySelectorAll(".others td [value]")) box.checked = !left.has(box.value);
  if (unticked && card.querySelector(".others table")) countTicks(card);
  if (reason) card.querySelector(".declining input").value = reason;
  if (!Object.keys(edits).length) return;
  for (const box of card.querySelectorAll(".fields textarea")) box.value = edits[box.name] ?? box.value;
  showFields(card, true);
  checkEdit(card);
}

function showFields(card, editing) {
  card.querySelector(".fields").hidden = !editing;
  card.querySelector(".shown").hidden = editing;
  card.querySelector("[data-edit]").textContent = editing ? "Cancel edit" : "Edit";
}

function toggleEditing(card) {
  const editing = card.querySelector(".fields").hidden;
  showFields(card, editing);
  noteTyping(card);
  toEnd();
  if (!editing) return;
  const first = card.querySelector(".fields textarea");
  first.focus();
  first.selectionStart = first.value.length;
}

async function copy(button) {
  const label = button.querySelector("span");
  try {
    await navigator.clipboard.writeText(button.dataset.copy);
    label.textContent = "Copied";
  } catch {
    // Browsers give the clipboard only to pages on HTTPS or on this machine.
    getSelection().selectAllChildren(button.previousElementSibling);
    label.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  setTimeout(() => (label.textContent = "Copy"), 2000);
}

async function goOn(button, how) {
  button.disabled = following = true;
  await call(how, { conversation }).catch((error) => announce("refused", { message: error.message }));
  button.disabled = false;
  poll();
}

const clicks = {
  "#approve": (button) => decide(button.closest(".approval"), true),
  "[data-remember]": (button) => decide(button.closest(".approval"), true, { remember: button.dataset.remember }),
  "[data-together]": (button) => approveTogether(button.closest(".approval")),
  "[data-alike]": showAlike,
  "[data-all]": (all) => all.closest(".others").querySelectorAll("[value]").forEach((box) => (box.checked = all.checked)),
  "[data-dismiss]": () => {
    lateClicks.delete(conversation);
    showLateClick();
    scroller.focus({ preventScroll: true });
  },
  "#decline": (button) => decide(button.closest(".approval"), false),
  "[data-edit]": (button) => toggleEditing(button.closest(".approval")),
  "[data-enlarge]": (button) => (button.ariaPressed = button.ariaPressed !== "true"),
  "[data-show-browser]": () => announce("show-browser"),
  "[data-file]": (button) => announce("open-file", { path: button.dataset.file }),
  "[data-request]": (button) => announce("example", { ...button.dataset }),
  "[data-copy]": copy,
  "[data-carry-on]": (button) => goOn(button, "carry_on"),
  "[data-keep-skill]": (button) => goOn(button, "keep_skill"),
  ".latest": () => {
    restAtAnswer = false;
    toEnd();
  },
  summary(summary) {
    summary.parentElement.dataset.chosen = "yes";
    following = false;
  },
};

element.addEventListener("click", (event) => {
  for (const [selector, handle] of Object.entries(clicks)) {
    const target = event.target.closest(selector);
    if (target) return handle(target);
  }
});
element.addEventListener("input", ({ target }) => target.closest(".approval") && noteTyping(target.closest(".approval")));
element.addEventListener("change", ({ target }) => target.closest(".others") && countTicks(target.closest(".approval")));
element.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.isComposing && event.target.matches(".declining input")) $("#decline").click();
  // Tab passes over a batch's rows, which may be thousands.
  const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!move || !event.target.closest(".others tr")) return;
  event.preventDefault();
  const boxes = [...event.target.closest("table").querySelectorAll("input")];
  boxes[boxes.indexOf(event.target) + move]?.focus();
});

listen("open-conversation", ({ id }) => open(id, "pushState"));
listen("acted", () => {
  toEnd();
  poll();
});
listen("back", poll);
window.addEventListener("popstate", openFromUrl);
window.addEventListener("focus", poll);
document.addEventListener("visibilitychange", poll);
window.sidekickConversation = new URLSearchParams(location.search).get("c") ?? "";
listen("ready", openFromUrl);
