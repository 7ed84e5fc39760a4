// Keeps the page up to date, and sends small forms without leaving it. Every page also works without this.

const PAUSE = { status: 700, readings: 2500 }; // the least time between two refreshes, in milliseconds
const AGES_EVERY = 20_000, SILENT_AFTER = 25_000, RETRY_AFTER = 3000;
const PATIENCE = { control: 5000, other: 30_000 };
const DOUBLE_TAP = 600, LAST_STEP = 600, PUSHED_WITHIN = 400;
const OURS = ["open", "checked", "aria-busy"]; // attributes that a fresh copy does not change
const FINGER = 30; // pixels
const { follows, address, view, csrf, version, posted, unsent, copied } = document.body.dataset;
const offline = document.getElementById("offline"), notice = document.getElementById("notice");
const regions = "[data-live]", hasRegions = Boolean(document.querySelector(regions));
const inHand = new Map(); // the fields that a person is setting, each with its timer
const sentAt = new WeakMap();
let stream, watchdog, timer, dueAt, refreshedAt = Date.now(), newest = 0, tap, rowTap;

document.documentElement.classList.add("scripted");
// A page that answers a form cannot be loaded again. This makes Back and Reload fetch the form's own page.
if (posted) history.replaceState(null, "", address);

// Changes only what differs, so that focus, ticks and open folds stay.
function morph(old, fresh) {
  if (fresh.dataset?.piece === "slot" || old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE || old.nodeName !== fresh.nodeName || key(old) !== key(fresh)) {
    return old.replaceWith(fresh);
  }
  const before = stated(old);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (OURS.includes(name) || old.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  const wanted = [...fresh.childNodes], keys = new Set(wanted.map(key));
  for (const child of [...old.children]) if (key(child) && !keys.has(key(child))) child.remove();
  wanted.forEach((child, index) => {
    const held = old.childNodes[index];
    const same = key(child) ? [...old.children].find((each) => key(each) === key(child)) : !key(held) && held;
    if (same !== held || !same) old.insertBefore(same || child, held ?? null);
    if (same) morph(same, child);
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
  if (stated(old) !== before && !inHand.has(old) && old.closest(".control")) restore(old);
  if (old.matches(".slider")) showLevel(old.control);
}

// A hidden field's place among its siblings must not matter, since only a whole page has the first two.
function key(node) {
  return node?.getAttribute?.("id") || (node?.type === "hidden" ? `hidden ${node.name}` : null);
}

// What the hub last said that a field holds.
function stated(field) {
  return field.matches("select") ? field.querySelector("[selected]")?.value : field.getAttribute("value");
}

function restore(field) {
  inHand.delete(field);
  if (field.matches("input, select")) field.value = stated(field) ?? "";
  showLevel(field);
}

function showLevel(field) {
  const output = field.closest(".slider")?.querySelector("output");
  if (output && (inHand.has(field) || !field.closest(".unknown"))) output.textContent = `${field.value} ${output.dataset.unit}`;
}

function hold(field, then, after) {
  clearTimeout(inHand.get(field));
  inHand.set(field, then && setTimeout(then, after));
}

function tell(text, good) {
  notice.replaceChildren();
  if (text) notice.append(Object.assign(document.createElement("p"), { className: good ? "good" : "bad", textContent: text }));
}

function connected(is) {
  offline.hidden = is;
  document.body.classList.toggle("offline", !is);
}

// The parts of a page that are not pieces are taken from a fresh copy of it.
async function take(response, selector) {
  const turn = ++newest;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const elsewhere = new URL(response.url).pathname !== new URL(address, location).pathname;
  if (response.redirected && elsewhere) return location.assign(response.url);
  if (!response.ok) {
    const gone = [403, 404].includes(response.status) && page.getElementById("main");
    return gone && document.getElementById("main").replaceChildren(...gone.childNodes);
  }
  for (const old of document.querySelectorAll(selector)) {
    const fresh = page.getElementById(old.id);
    if (fresh && old === notice) old.replaceChildren(...fresh.children);
    else if (fresh && turn === newest) morph(old, fresh);
  }
}

function refresh() {
  refreshedAt = Date.now();
  return fetch(address, { headers: { "X-Refresh": "1" } }).then((response) => take(response, regions)).catch(() => connected(false));
}

function refreshSoon(pause) {
  const at = Math.max(Date.now(), refreshedAt + pause);
  if (!hasRegions || document.hidden || (timer && dueAt <= at)) return;
  clearTimeout(timer);
  dueAt = at;
  timer = setTimeout(() => ((timer = null), refresh()), at - Date.now());
}

function place(html) {
  const holder = Object.assign(document.createElement("template"), { innerHTML: html });
  const fresh = holder.content.firstElementChild, old = document.getElementById(fresh.id);
  if (old) morph(old, fresh);
}

// A browser has few connections to one host, so a hidden tab gives its own up.
function listen() {
  stream?.close();
  clearTimeout(watchdog);
  if (document.hidden) return;
  const again = (after) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(() => (connected(false), listen()), after);
  };
  const on = (name, act) => stream.addEventListener(name, ({ data }) => (again(SILENT_AFTER), connected(true), act(JSON.parse(data))));
  stream = new EventSource(`/live?${view}${hasRegions ? `&follows=${follows}` : ""}`);
  again(PATIENCE.control);
  on("hello", (served) => (served !== version && view ? location.reload() : Date.now() - refreshedAt > 2000 && refreshSoon(0)));
  on("pieces", (pieces) => pieces.forEach(place));
  on("changed", (kind) => refreshSoon(PAUSE[kind]));
  on("again", listen);
  on("ping", () => {});
  stream.onerror = () => {
    if (stream.readyState === EventSource.CLOSED) refresh(); // it was refused, and the page will say why
    stream.close();
    clearTimeout(watchdog);
    watchdog = setTimeout(() => (connected(false), (watchdog = setTimeout(listen, RETRY_AFTER))), 300);
  };
}

if (follows) {
  listen();
  document.addEventListener("visibilitychange", listen);
  addEventListener("online", listen);
  addEventListener("offline", () => connected(false));
  addEventListener("pagehide", () => (stream?.close(), clearTimeout(watchdog)));
  addEventListener("pageshow", (event) => event.persisted && listen());
  setInterval(() => refreshSoon(PAUSE.status), document.querySelector("[data-poll]") ? 1000 : AGES_EVERY);
}

async function send(form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter)), pushed = form.closest("[data-piece]");
  const action = form.getAttribute("action");
  const signal = AbortSignal.timeout(action === "/control" ? PATIENCE.control : PATIENCE.other);
  body.set("csrf", csrf);
  body.set("next", address);
  form.setAttribute("aria-busy", "true");
  tell("");
  try {
    const response = await fetch(action, { method: "POST", body, signal, headers: pushed ? { "X-Quick": "1" } : {} });
    if (response.headers.get("Content-Type")?.startsWith("application/json")) {
      const answer = await response.json();
      if (answer.notice) tell(answer.notice, answer.good);
      if (answer.good && !form.matches(".control")) form.reset();
    } else if (response.ok) await take(response, `${regions}, #notice`);
    else location.assign(address);
  } catch {
    tell(unsent, false);
    listen();
  }
  form.removeAttribute("aria-busy");
}

document.addEventListener("submit", async (event) => {
  const form = event.target, now = event.timeStamp, isControl = form.matches(".control");
  const field = isControl && form.querySelector("input:not([type=hidden]), select");
  const button = `${event.submitter?.value}`, last = sentAt.get(form);
  // After a first tap the next row may have moved under the finger, so the second must not count on any form.
  const again = last?.button === button && (form.hasAttribute("aria-busy") || now - last.at < DOUBLE_TAP);
  const inRow = !isControl && form.closest("li");
  const moved = inRow && rowTap && now - rowTap.timeStamp < DOUBLE_TAP && Math.hypot(tap.x - rowTap.x, tap.y - rowTap.y) < FINGER;
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if ((!field && (again || moved)) || field?.value === "" || (question && !confirm(question))) {
    if (field) restore(field);
    return event.preventDefault();
  }
  sentAt.set(form, { button, at: now });
  if (inRow) rowTap = tap;
  if (!("quick" in form.dataset)) return;
  event.preventDefault();
  if (field) hold(field);
  const value = field?.value;
  await send(form, event.submitter);
  if (field && field.value === value) hold(field, () => restore(field), PUSHED_WITHIN);
});

document.addEventListener("input", ({ target }) => {
  if (!target.closest(".control")) return;
  hold(target);
  showLevel(target);
});

document.addEventListener("change", ({ target }) => {
  if (target.dataset.reveal) document.getElementById(target.dataset.reveal).type = target.checked ? "text" : "password";
  if (!target.closest(".control") || target.type === "text") return;
  hold(target, () => target.form.requestSubmit(), target.matches("[type=range], select") ? 0 : LAST_STEP);
});

// A drag that ends where it began, or turns into scrolling, changes nothing.
for (const name of ["pointerup", "pointercancel", "focusout"]) {
  document.addEventListener(name, ({ target }) => {
    const field = target.matches?.(name === "focusout" ? ".control input:not([type=text])" : ".slider input") && target;
    const idle = () => inHand.has(field) && !inHand.get(field) && !field.form.hasAttribute("aria-busy");
    if (field) setTimeout(() => idle() && field.value === stated(field) && restore(field), 100);
  });
}

function step(button) {
  const field = button.parentElement.querySelector("input"), size = Number(field.step);
  const next = field.value === "" ? Number(field.dataset.start) : (Math.round(field.value / size) + Number(button.dataset.step)) * size;
  field.value = Number(Math.min(Math.max(next, field.min || -Infinity), field.max || Infinity).toFixed(4));
  hold(field, () => field.form.requestSubmit(), LAST_STEP);
}

document.addEventListener("click", (event) => {
  const { target } = (tap = event);
  if (target.closest("[data-step]")) step(target.closest("[data-step]"));
  if (target.matches("[data-copy]")) {
    target.previousElementSibling.select();
    document.execCommand("copy"); // the newer clipboard is only there over TLS
    target.textContent = copied;
  }
  if (target.matches("[data-tick]")) {
    const boxes = [...target.closest("section").querySelectorAll("input[type=checkbox]")];
    const all = boxes.every((box) => box.checked);
    for (const box of boxes) box.checked = !all;
  }
  if (target.matches("[data-line]")) {
    const text = document.getElementById("text"), lines = text.value.split("\n"), number = Number(target.dataset.line);
    const start = lines.slice(0, number - 1).reduce((sum, line) => sum + line.length + 1, 0);
    text.setSelectionRange(start, start + (lines[number - 1]?.length ?? 0));
    text.focus();
  }
  if (target.closest("#notice p")) target.remove();
});

for (const input of document.querySelectorAll("[data-guess-zone]")) {
  input.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
}
