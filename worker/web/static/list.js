// A list under a form of filters. They travel in a POST, since a URL would put a patient's name in proxies' logs.
import { all, filled, keepFresh, on, one, onKey, post, Refusal, showLocalTimes } from "./page.js";

const TYPING_MS = 200;
const POINTING_MS = 1000;
const REFRESH_MS = 10_000;
const PENDING_REFRESH_MS = 2000;
const rows = one("#rows");
const form = one(".filters");
const url = form.getAttribute("action");
const kept = JSON.parse(sessionStorage[url] ?? "{}");
let cursors = kept.cursors ?? [];
let loading, typing, shown;
let pointedAt = -Infinity;

// A day is the user's own, in the time zone in which the rows show their times.
function query() {
  const values = filled(form);
  for (const { name, value, dataset } of all("[data-time]", form)) {
    if (value) values[name] = new Date(`${value}T${dataset.time}`);
  }
  return { ...values, after: cursors.at(-1) };
}

async function fetchRows(background) {
  loading?.abort();
  loading = new AbortController();
  const invalid = one(":invalid", form);
  if (invalid) throw new Refusal(400, invalid.validationMessage);
  return (await post(url, query(), { signal: loading.signal, background })).text();
}

function show(markup) {
  const focused = document.activeElement.closest("#rows a")?.pathname;
  rows.innerHTML = shown = markup;
  one("[data-page=back]").disabled = !cursors.length;
  showLocalTimes();
  focusRow(focused, { preventScroll: true });
  sessionStorage.queue = JSON.stringify(all(".open").map((link) => link.pathname));
  sessionStorage.list = url;
}

const focusRow = (path, options) => all(".open").find((link) => link.pathname === path)?.focus(options);

function complain(message) {
  one("#list-problem").hidden = !message;
  one("#list-problem span").textContent = message;
}

export async function load() {
  clearTimeout(typing);
  sessionStorage[url] = JSON.stringify({ filters: filled(form), cursors });
  rows.ariaBusy = "true";
  try {
    show(await fetchRows(false));
    complain("");
  } catch (error) {
    if (error.name === "AbortError") return;
    // The previous search's rows could be mistaken for this one's.
    rows.innerHTML = shown = "";
    complain(`The list could not be loaded. ${error.message}`);
  }
  rows.ariaBusy = "false";
}

async function refresh() {
  if (rows.ariaBusy === "true") return;
  try {
    const markup = await fetchRows(true);
    // A row must not move from while the pointer is moving to it.
    if (markup !== shown && performance.now() > pointedAt + POINTING_MS) show(markup);
    complain("");
  } catch (error) {
    if (error.name !== "AbortError" && shown) complain(`The list may be out of date. ${error.message}`);
  }
}

function restart() {
  cursors = [];
  return load();
}

function move(step) {
  const links = all(".open");
  const at = links.indexOf(document.activeElement);
  links[at < 0 ? 0 : at + step]?.focus();
  return links.length > 0;
}

// Whoever searches for a patient wants all their rows, such as signed studies.
let searched = Boolean(kept.filters?.search);
function widen() {
  const [search, stage] = [form.elements.search, one("[data-widens]", form)];
  if (!stage || searched === Boolean(search.value)) return;
  searched = !searched;
  const [from, to] = searched ? [stage.dataset.widens, "all"] : ["all", stage.dataset.widens];
  if (stage.value === from) stage.value = to;
}

form.addEventListener("input", () => {
  widen();
  loading?.abort();
  rows.ariaBusy = "true";
  clearTimeout(typing);
  typing = setTimeout(restart, TYPING_MS);
});
form.addEventListener("reset", () => {
  searched = false;
  setTimeout(restart);
});
form.addEventListener("keydown", async (event) => {
  if (event.target.type !== "search" || !["Enter", "ArrowDown"].includes(event.key)) return;
  event.preventDefault();
  await restart();
  move(0);
});

on("click", "[data-page]", async ({ dataset }) => {
  cursors = dataset.page === "back" ? cursors.slice(0, -1) : [...cursors, dataset.page];
  await load();
  scrollTo(0, 0);
  move(0);
});
on("click", "#list-problem button", load);
on("pointermove", "#rows", () => (pointedAt = performance.now()));
on("click", "#rows tbody tr", (row, { target }) => {
  if (!target.closest("a, button") && getSelection().isCollapsed) one(".open", row)?.click();
});
onKey((key) => {
  const step = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 }[key];
  return step && move(step);
});

for (const [name, value] of Object.entries(kept.filters ?? {})) form.elements[name].value = value;
load().then(() => focusRow(sessionStorage.opened));
if ("refreshes" in form.dataset) keepFresh(refresh, () => (one(".pending", rows) ? PENDING_REFRESH_MS : REFRESH_MS));
