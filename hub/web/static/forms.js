// Adds and removes a form's rows without leaving the page. The hub draws the form; each also works without this.

const PATIENCE = 45_000, DOUBLE_TAP = 500;
const main = document.getElementById("main"), notice = document.getElementById("notice");
const builder = () => document.getElementById("builder");
let sending, newest = 0;

async function drawn(body, signal) {
  const response = await fetch(builder().getAttribute("action"), { method: "POST", body, signal });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.getElementById("builder")) throw new Error("no form came back");
  return page;
}

function show(page, focused) {
  const folds = [...main.querySelectorAll("details[id][open]")].map((fold) => fold.id);
  const hadPreview = Boolean(document.getElementById("preview"));
  // Loading the style sheet again would make the page jump.
  for (const each of page.querySelectorAll("main > link, main > script")) each.remove();
  document.head.append(...main.querySelectorAll(":scope > script"));
  for (const each of [...main.childNodes]) if (each.nodeName !== "LINK") main.removeChild(each); // a form's own remove is a field
  main.append(...page.getElementById("main").childNodes);
  for (const id of folds) document.getElementById(id)?.setAttribute("open", "");
  const hasPreview = Boolean(document.getElementById("preview"));
  for (const save of main.querySelectorAll("[name=save]")) { // it may appear under a finger that taps Preview twice
    save.disabled = true;
    setTimeout(() => (save.disabled = false), DOUBLE_TAP);
  }
  if (hasPreview && !hadPreview) history.pushState("preview", ""); // so that Back leads to the fields
  if (hasPreview !== hadPreview || main.querySelector("[role=alert]")) scrollTo(0, 0);
  else document.getElementById(focused)?.focus({ preventScroll: true });
}

async function send(submitter, focused = submitter?.id) {
  const form = builder(), body = new URLSearchParams(new FormData(form, submitter));
  const dialog = submitter?.name === "listen" ? document.getElementById("listening") : null;
  const own = (sending = new AbortController()), timer = setTimeout(() => own.abort("late"), PATIENCE), top = scrollY;
  newest++;
  notice.replaceChildren();
  form.inert = true; // what is typed meanwhile would be lost
  form.setAttribute("aria-busy", "true");
  if (dialog) {
    body.set("asked_at", Date.now()); // a new try after Cancel is no double tap
    dialog.querySelector("button").onclick = dialog.oncancel = () => own.abort("cancelled");
    dialog.showModal();
  }
  try {
    const page = await drawn(body, own.signal);
    dialog?.close();
    const stays = !page.querySelector("#preview, main [role=alert]") && !document.getElementById("preview");
    show(page, focused);
    if (stays) scrollTo(0, top);
  } catch {
    dialog?.close();
    const text = own.signal.reason === "cancelled" ? null : document.body.dataset.unsent;
    if (text) notice.replaceChildren(Object.assign(document.createElement("p"), { className: "bad", textContent: text }));
  }
  clearTimeout(timer);
  form.inert = false;
  form.removeAttribute("aria-busy");
  sending = null;
}

// While someone types, only what follows from their fields is drawn anew: the week, and the lists of choices.
async function follow() {
  const turn = ++newest, page = await drawn(new URLSearchParams(new FormData(builder()))).catch(() => null);
  if (!page || turn !== newest) return;
  main.querySelector(".week")?.replaceWith(page.querySelector(".week"));
  for (const select of builder().querySelectorAll("select[id]")) {
    const fresh = page.getElementById(select.id), value = select.value;
    if (!fresh || fresh.textContent === select.textContent) continue;
    select.replaceChildren(...fresh.children);
    select.value = value;
    if (select.selectedIndex < 0) select.selectedIndex = 0;
  }
}

main.addEventListener("submit", (event) => {
  if (event.target !== builder() || event.submitter?.name === "save") return;
  event.preventDefault();
  event.stopPropagation();
  if (event.submitter?.id === "change" && history.state === "preview") history.back();
  else if (!sending) send(event.submitter);
});

main.addEventListener("change", ({ target }) => {
  if (target.matches("[data-redraw]")) send(undefined, target.id);
  else if (target.closest("[data-redraw-later]")) follow();
});

addEventListener("popstate", () => document.getElementById("preview") && send());
