// What every page shares: requests, messages, keys, and the end of a login.

const { csrf, timezone: timeZone } = document.body.dataset;

export const one = (selector, within = document) => within.querySelector(selector);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

export function on(type, selector, handler) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) handler(target, event);
  });
}

export class Refusal extends Error {
  constructor(status, message, body) {
    super(message);
    Object.assign(this, { status, body });
  }
}

// A `background` request is one that the page makes by itself. It does not keep an idle login alive.
export async function request(url, { background, ...options } = {}) {
  const headers = { ...options.headers, "X-CSRF-Token": csrf ?? "" };
  if (background) headers["X-Background"] = "1";
  const response = await fetch(url, { ...options, headers }).catch((error) => {
    throw error.name === "AbortError" ? error : new Refusal(0, "The server cannot be reached.");
  });
  if (response.status === 401) lock();
  else if (!background) restartIdleClock();
  if (response.ok) return response;
  const body = await response.json().catch(() => ({ detail: `The server failed (${response.status}).` }));
  throw new Refusal(response.status, body.detail, body);
}

export function post(url, body = {}, options = {}) {
  const headers = { "Content-Type": "application/json" };
  return request(url, { method: "POST", headers, body: JSON.stringify(body), ...options });
}

// Calls `refresh` whenever `pause()` milliseconds have passed, while the tab is visible.
export async function keepFresh(refresh, pause) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, pause()));
    if (!document.hidden) await refresh();
  }
}

let fading;
export function say(message, { alarm = false } = {}) {
  const toast = one("#toast");
  // A modal dialog would cover it.
  (one("dialog[open]") ?? document.body).append(toast);
  toast.textContent = message;
  toast.className = alarm ? "alarm" : "";
  clearTimeout(fading);
  fading = setTimeout(() => toast.replaceChildren(), (alarm ? 8000 : 2000) + 50 * message.length);
}

addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof Refusal) say(event.reason.message, { alarm: true });
  if (event.reason instanceof Refusal || event.reason?.name === "AbortError") event.preventDefault();
});

export const filled = (form) => Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== ""));

export function showLocalTimes(within = document) {
  for (const time of all("time", within)) {
    // Swedish happens to write dates as ISO 8601 does.
    time.textContent = new Date(time.dateTime).toLocaleString("sv", { dateStyle: "short", timeStyle: "short", timeZone });
  }
}

// What the page calls the nodule that has this number, such as "Nodule R1".
export const titleOf = (number) => document.getElementById(`nodule-${number}`)?.ariaLabel ?? `Nodule ${number}`;

// Keys. A handler returns true if it took the key; otherwise the visible element with that data-key gets it.
const handlers = [];
export const onKey = (handler) => handlers.unshift(handler);

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const altGraph = event.getModifierState?.("AltGraph");
  if (((event.ctrlKey || event.metaKey || event.altKey) && !altGraph) || one("dialog[open]")) return;
  if (target.matches("input:not([type=checkbox], [type=radio], [type=range]), select, textarea")) {
    if (key === "Escape") {
      event.preventDefault();
      target.blur();
    }
    return;
  }
  if (target.matches("input") && key.startsWith("Arrow")) return;
  if (key.length === 1 && key !== " " && localStorage.keysOff) return;
  if (handlers.some((handler) => handler(key, event)) || press(key, event)) event.preventDefault();
});

function press(key, event) {
  const element = all("[data-key]").find((control) => control.dataset.key === key && control.offsetParent);
  if (!element || event.repeat) return false;
  if (element.matches("input")) enter(element);
  else if (element.matches("textarea")) element.focus();
  else element.click();
  return true;
}

// What is typed next replaces the field's value: 9 typed before a 4 would be 94.
function enter(field) {
  field.focus();
  field.select();
}

on("click", "[data-opens]", (button) => document.getElementById(button.dataset.opens).showModal());
on("change", "#keys-off", (box) => (localStorage.keysOff = box.checked ? "yes" : ""));

// The tabs of a browser share one login. A tab locks when another logs out, or logs in afresh.
const logins = new BroadcastChannel("login");
logins.onmessage = ({ data }) => csrf && data !== csrf && lock();
if (csrf) logins.postMessage(csrf);

on("click", "#logout", async () => {
  const { next } = await (await post("/logout")).json();
  logins.postMessage(null);
  dispatchEvent(new Event("lock"));
  sessionStorage.clear();
  location.replace(next);
});

// A workstation that was left alone stops showing the patient.
let idleClock;
export function restartIdleClock() {
  const minutes = document.body.dataset.idleMinutes;
  clearTimeout(idleClock);
  if (minutes) idleClock = setTimeout(lock, minutes * 60_000);
}

function lock() {
  sessionStorage.clear();
  dispatchEvent(new Event("lock"));
  location.replace(`/login?next=${location.pathname}`);
}

// Back, after logging out, must not bring a page back from memory.
addEventListener("pageshow", (event) => event.persisted && location.reload());

if (one("#keys-off")) one("#keys-off").checked = Boolean(localStorage.keysOff);
restartIdleClock();
showLocalTimes();
