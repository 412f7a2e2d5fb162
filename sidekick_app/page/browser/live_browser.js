const [frame, screen, keys, problem] = [$(".window"), $(".screen"), $(".keys"), $(".problem")];
const PHONE_WIDTH = 600;
const PANE_PADDING = 32;
const LEAST_ROOM = 120;
const DRAG_DISTANCE = 8;
const HOLD_TO_DRAG = 350;

let view = { open: false, logins: [] };
let shown = { conversation: "", number: 0, width: 1, height: 1 };
let mine = false;
let fitted = false;

const ask = (name, data) => call(name, { conversation: window.sidekickConversation, ...data });

async function refresh() {
  const conversation = window.sidekickConversation;
  if (conversation !== shown.conversation) {
    shown = { ...shown, conversation, number: 0 };
    screen.hidden = true;
  }
  const answer = await ask("browser_screen", { after: shown.number }).catch(() => null);
  if (answer && conversation === window.sidekickConversation) show(answer);
  // A screen that stands still is asked for less often.
  if (!answer?.frame && !mine) await new Promise((resolve) => setTimeout(resolve, answer?.open ? 300 : 1200));
}

function show(next) {
  if (String(next.logins) !== String(view.logins)) showLogins(next.logins);
  view = next;
  mine = Boolean(view.taken || view.helping);
  $(".closed").hidden = view.open;
  frame.hidden = !view.open;
  if (!mine) {
    fitted = false;
    keys.value = sent = "";
  }
  if (!view.open) {
    shown.number = 0;
    return enlarge(false);
  }
  if (view.frame) {
    const { jpeg, ...place } = view.frame;
    Object.assign(shown, place);
    Object.assign(screen, { src: `data:image/jpeg;base64,${jpeg}`, hidden: false });
  }
  const address = URL.parse(view.asks_sign_in || view.url);
  const rest = address?.host ? address.pathname + address.search : view.url;
  $(".address").replaceChildren(make("b", { textContent: address?.host ?? "" }), rest === "/" ? "" : rest);
  frame.classList.toggle("mine", mine);
  const signsIn = mine && Boolean(view.asks_sign_in);
  $(".back").hidden = !mine;
  $(".keyboard").hidden = !mine || signsIn;
  $(".stage").hidden = signsIn;
  $(".sign-in").hidden = !signsIn;
  setText(".sign-in p", `${view.asks_sign_in} asks for a user name and password.`);
  setText(".who", mine ? "You have the browser. Sidekick waits." : "Sidekick has the browser.");
  setText(".take", view.taken ? "Hand back" : "Take over");
  $(".take").hidden = view.helping && !view.taken;
  $(".take").classList.toggle("primary", view.taken);
  $(".stay").hidden = view.kept || signsIn || !address?.host;
  $(".question").hidden = !(mine && view.dialog);
  setText(".question p", view.dialog?.message || "Leave this page?");
  $(".question input").hidden = view.dialog?.type !== "prompt";
  if (mine && !signsIn) fit();
}

// The screen gets the room that the typing box and the buttons leave, so that they stay in view.
function fit() {
  const room = element.closest(".pane").clientHeight - (frame.offsetHeight - $(".stage").offsetHeight) - PANE_PADDING;
  frame.style.setProperty("--room", `${Math.max(LEAST_ROOM, room)}px`);
  if (fitted || innerWidth >= PHONE_WIDTH) return;
  fitted = true;
  send({ type: "fit", width: Math.max(320, $(".stage").clientWidth), height: Math.max(200, room) });
}

function setText(selector, text) {
  if ($(selector).textContent !== text) $(selector).textContent = text;
}

function showLogins(sites) {
  $(".logins").hidden = !sites.length;
  const row = (site) => {
    const forget = make("button", { className: "sk-btn quiet", textContent: "Forget", ariaLabel: `Forget ${site}` });
    forget.onclick = () => attempt(problem, () => ask("browser_forget_login", { site }));
    const item = make("li", { textContent: site });
    item.append(forget);
    return item;
  };
  $(".logins ul").replaceChildren(...sites.map(row));
}

// A popover stands above the drawers and outside their clipping.
function enlarge(large) {
  frame.classList.toggle("large", large);
  frame.popover = large ? "manual" : null;
  if (large) frame.showPopover();
  $(".enlarge").ariaPressed = large;
  setText(".enlarge", large ? "Shrink" : "Enlarge");
}

// Input goes one batch at a time, so that it arrives in order.
const queue = [];
let sending = Promise.resolve();
function send(event) {
  if (!mine) return;
  const last = queue.at(-1);
  if (event.type === "wheel" && last?.type === "wheel") Object.assign(last, { dx: last.dx + event.dx, dy: last.dy + event.dy });
  else queue.push(event);
  sending = sending.then(() => queue.length && attempt(problem, () => ask("browser_by_hand", { events: queue.splice(0, 1000) })));
}

const scale = () => shown.width / screen.getBoundingClientRect().width;
function place({ clientX, clientY }) {
  const box = screen.getBoundingClientRect();
  return { x: (clientX - box.x) * scale(), y: (clientY - box.y) * scale() };
}

// A mouse presses at once. A finger taps, scrolls, or after resting a moment drags.
let touch = null;
let clicks = { at: -Infinity, x: 0, y: 0, count: 1 };
function press(point, at) {
  const isRepeat = at - clicks.at < 400 && Math.hypot(point.x - clicks.x, point.y - clicks.y) < DRAG_DISTANCE;
  clicks = { ...point, at, count: isRepeat ? Math.min(3, clicks.count + 1) : 1 };
  keys.value = sent = "";
  send({ type: "down", ...point, count: clicks.count });
}
screen.onpointerdown = (event) => {
  if (!mine || !event.isPrimary || event.button) return;
  event.preventDefault();
  screen.setPointerCapture(event.pointerId);
  touch = { start: place(event), last: place(event), at: event.timeStamp, mode: event.pointerType === "mouse" ? "drag" : "" };
  if (touch.mode) press(touch.start, event.timeStamp);
};
screen.onpointermove = (event) => {
  if (!touch || !event.isPrimary) return;
  const point = place(event);
  if (!touch.mode) {
    if (Math.hypot(point.x - touch.start.x, point.y - touch.start.y) < DRAG_DISTANCE * scale()) return;
    touch.mode = event.timeStamp - touch.at > HOLD_TO_DRAG ? "drag" : "scroll";
    if (touch.mode === "drag") press(touch.start, event.timeStamp);
  }
  if (touch.mode === "drag") send({ type: "move", ...point });
  else send({ type: "wheel", ...touch.start, dx: touch.last.x - point.x, dy: touch.last.y - point.y });
  touch.last = point;
};
screen.onpointerup = screen.onpointercancel = (event) => {
  if (!touch || !event.isPrimary) return;
  const isTap = !touch.mode && event.type === "pointerup";
  if (isTap) press(touch.start, event.timeStamp);
  if (isTap || touch.mode === "drag") send({ type: "up", count: clicks.count });
  if (event.pointerType === "mouse") keys.focus({ preventScroll: true });
  touch = null;
};
screen.addEventListener("wheel", (event) => {
  if (!mine) return;
  event.preventDefault();
  const unit = event.deltaMode ? 32 : 1;
  send({ type: "wheel", ...place(event), dx: event.deltaX * unit, dy: event.deltaY * unit });
}, { passive: false });

// Phone keyboards report no keys, so what is sent is the change in the box.
let sent = "";
keys.oninput = () => {
  const [before, after] = [[...sent], [...keys.value]];
  let same = 0;
  while (same < before.length && before[same] === after[same]) same++;
  for (const _ of before.slice(same)) send({ type: "key", key: "Backspace" });
  if (same < after.length) send({ type: "text", text: after.slice(same).join("") });
  sent = keys.value;
};
keys.onpaste = (event) => {
  event.preventDefault();
  keys.value = sent = "";
  send({ type: "text", text: event.clipboardData.getData("text") });
};
function pressKey(key) {
  keys.value = sent = "";
  send({ type: "key", key });
}
keys.onkeydown = (event) => {
  if (event.key === "Escape") return $(".enlarge").focus(); // Tab goes to the site, so this is the way out
  const selectsAll = (event.ctrlKey || event.metaKey) && event.key === "a";
  const isSpecial = /^(Enter|Tab|Delete|Home|End|Arrow\w+|Page\w+)$/.test(event.key) || (event.key === "Backspace" && !keys.value);
  if (!selectsAll && !isSpecial) return;
  event.preventDefault();
  pressKey(selectsAll ? "ControlOrMeta+a" : (event.shiftKey ? "Shift+" : "") + event.key);
};

for (const button of element.querySelectorAll("[data-press]")) button.onclick = () => pressKey(button.dataset.press);
for (const button of element.querySelectorAll("[data-accept]")) {
  button.onclick = () => {
    send({ type: "dialog", accept: Boolean(button.dataset.accept), text: $(".question input").value });
    $(".question input").value = "";
  };
}
$(".sign-in").onsubmit = (event) => {
  event.preventDefault();
  send({ type: "sign-in", origin: view.asks_sign_in, user: $(".user").value, text: $(".password").value });
  $(".password").value = "";
};
$(".back").onclick = () => send({ type: "back" });
$(".enlarge").onclick = () => enlarge(!frame.classList.contains("large"));
$(".stay").onclick = () => attempt(problem, () => sending.then(() => ask("browser_stay_signed_in")));
$(".take").onclick = () => {
  const taken = !view.taken;
  if (!taken) enlarge(false);
  attempt(problem, () => sending.then(() => ask("browser_take_over", { taken })));
};

whileVisible(refresh, 60);
