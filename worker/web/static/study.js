// The study page. The server grades and renders; this turns keys and clicks into actions, and swaps in what has changed.
import { act, afterActions, busy, connect, queued, stash, unsaved, unstash } from "./actions.js";
import { draw, takeKeysWhileDrawing } from "./drawing.js";
import { all, filled, keepFresh, on, one, onKey, Refusal, request, say, showLocalTimes } from "./page.js";
import { clearedFields } from "./report.js";
import { loadThumbnails } from "./thumbnails.js";
import { reveal, setOutlines, show, showFirst, showing, stage } from "./viewer.js";

const POLL_MS = 2000;

// Most suspicious first.
const nodules = () => all(".nodule").map((article) => Number(article.dataset.nodule));
const subject = (page = document) => JSON.parse(one(".patient", page).dataset.subject);
const rendered = new Map(all("[data-part]").map((part) => [part.dataset.part, part.outerHTML]));
const typedIn = new Set();
let outlines, selected;

function markSelection() {
  for (const article of all(".nodule")) article.hidden = Number(article.dataset.nodule) !== selected;
  for (const button of all("[data-selects]")) button.ariaCurrent = String(Number(button.dataset.selects) === selected);
  const drawings = unsaved().filter(({ action }) => action.outline);
  setOutlines([...outlines, ...drawings.map(({ action }) => ({ ...action, nodule: "…", style: "unsaved" }))], selected);
}

function select(number, { showKeyImage = true } = {}) {
  selected = number;
  markSelection();
  const [scroll, article] = [one(".scroll"), one(`#nodule-${number}`)];
  // Scroll to show its grade and first descriptors, and the list of nodules if there is room for both.
  if (article) scroll.scrollTop = article.offsetTop - scroll.clientHeight * 0.4;
  const key = outlines.find((outline) => outline.nodule === number && outline.key);
  // A nodule with no outline may have been measured in an image.
  const measured = one(`#nodule-${number}-views [data-view]`);
  if (showKeyImage && key) reveal(key);
  else if (showKeyImage && measured) show(JSON.parse(measured.dataset.view));
}

function initPage() {
  outlines = JSON.parse(one(".panel").dataset.outlines);
  const queue = JSON.parse(sessionStorage.queue ?? "[]");
  const next = queue.includes(location.pathname) && queue[queue.indexOf(location.pathname) + 1];
  one("#next-study").href = next || (sessionStorage.list ?? "/worklist");
  showLocalTimes();
  loadThumbnails();
}

// Keeps the selection, so that key presses never go to a nodule that another reader has just added.
async function refresh(options) {
  const response = await request(location.pathname, options);
  if (response.redirected) return location.replace(response.url);
  const html = await response.text().catch(() => Promise.reject(new Refusal(0, "The server cannot be reached.")));
  const page = new DOMParser().parseFromString(html, "text/html");
  if (subject(page).study_uid !== subject().study_uid) throw new Refusal(404, "This study has been removed.");
  const [known, focused, scrolled] = [nodules(), document.activeElement.id, one(".scroll").scrollTop];
  const opened = all("details[open]").map((details) => details.id);
  document.body.append(one("#toast"));
  for (const part of all("[data-part]", page)) {
    if (rendered.get(part.dataset.part) === part.outerHTML) continue;
    rendered.set(part.dataset.part, part.outerHTML);
    one(`[data-part=${part.dataset.part}]`).replaceWith(part);
  }
  // Keep what the reader typed while the last action was being sent, or 14 would become 4.
  for (const form of typedIn) if (form.matches("[data-unsent]") && !form.isConnected) document.getElementById(form.id)?.replaceWith(form);
  for (const details of all("details")) details.open ||= opened.includes(details.id);
  initPage();
  markSelection();
  one(".scroll").scrollTop = scrolled;
  if (!known.length) select(nodules()[0]);
  if (!showing()) showFirst();
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  if (document.activeElement.matches("form:not([data-unsent]) input")) document.activeElement.select();
}

function recorded({ action }, response) {
  const result = Number(response.headers.get("X-Nodule"));
  const lost = selected !== undefined && !nodules().includes(selected);
  if (nodules().includes(result) && result !== selected) select(result, { showKeyImage: action.action !== "draw" });
  else if (lost) select(nodules()[0]);
  if (action.action === "sign") one("#report").scrollIntoView();
  one("#spoken").textContent = one(action.action === "sign" ? "#signature" : `#select-${selected}`)?.innerText ?? "";
}

function changed() {
  const drawingDropped = selected === undefined && !busy() && !unsaved().length;
  if (drawingDropped) select(nodules()[0]);
  else markSelection();
}

connect({ subject, refresh, recorded, changed });

// Poll only a pending or held study: it accepts no actions, so a refresh cannot disturb the reader.
keepFresh(() => one("#closure") && !busy() && refresh({ background: true }).catch(() => {}), () => POLL_MS);

// Actions

function submit(action, form) {
  const amends = one("#signature") && !busy() && !/pathology|undo|redo/.test(action.action);
  if (amends && !confirm("This report is signed. Amend it?")) return false;
  act(action, form);
  return true;
}

// Only the dimensions that the reader changed become the reader's.
function sizeIn(form, { action }) {
  const fields = all("[name=dimensions_mm]", form);
  if (action !== "set_dimensions") return { dimensions_mm: fields.map(({ value }) => value).filter(Boolean) };
  const typed = fields.filter(({ value, defaultValue }) => Number(value) !== Number(defaultValue));
  const corrected = typed.map(({ dataset, value }) => [dataset.axis, value || null]);
  return { corrected_mm: Object.fromEntries(corrected), at_least: form.elements.at_least.checked };
}

function actionOf(form) {
  const { json = "{}", ...fields } = filled(form);
  const action = JSON.parse(form.dataset.action);
  if (form.elements.dimensions_mm) Object.assign(fields, { dimensions_mm: undefined }, sizeIn(form, action));
  return { ...action, ...JSON.parse(json), ...fields, ...clearedFields(form) };
}

// Whether an echogenic focus is set: the button's state, after any queued toggles.
function hasFocus({ nodule, focus }, button) {
  const about = ({ action }) => action.nodule === nodule && (action.focus === focus || action.foci);
  const last = queued().findLast(about);
  return last ? Boolean(last.action.present) : button.ariaPressed === "true";
}

// The second click of a double-click could land on whatever the first has put in that place.
on("click", "button[data-action]", (button, { detail }) => {
  const action = JSON.parse(button.dataset.action);
  if (action.action === "set_focus") action.present = !hasFocus(action, button);
  if (detail < 2 || button.matches("#undo, #redo")) submit(action);
});
on("submit", "form[data-action]", (form, event) => {
  event.preventDefault();
  stage.focus();
  if (submit(actionOf(form), form)) form.dataset.unsent = "sent";
});
on("input", "form[data-action]", (form) => {
  form.dataset.unsent = "typed";
  typedIn.add(form);
});
on("reset", "form[data-action]", (form) => delete form.dataset.unsent);
// In a text area Esc only leaves the field, since one key must not drop a paragraph.
on("keydown", "form[data-unsent=typed]", (form, { key, target }) => key === "Escape" && !target.matches("textarea") && form.reset());
// A number field ignores the x of 9x8, which would make it 98.
on("keydown", "[name=dimensions_mm]", (field, event) => {
  if (!["x", "X", "*", "×"].includes(event.key) || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const fields = all("[name=dimensions_mm]", field.form);
  const next = fields[fields.indexOf(field) + 1];
  next?.focus();
  next?.select();
});
on("click", "#add-nodule, [data-redraws]", async ({ dataset }) => {
  const drawn = await draw();
  if (!drawn || !submit({ action: "draw", nodule: Number(dataset.redraws) || undefined, ...drawn })) return;
  // Until a new nodule is on the page, the keys that are meant for it must not reach another.
  if (!dataset.redraws) select(undefined);
});

// Signing, copying and leaving wait their turn, and are refused while any work is not recorded.

function allRecorded() {
  const typed = one("form[data-unsent=typed]");
  if (unsaved().length) {
    say("Some changes are not recorded yet. Apply them again, or discard them.", { alarm: true });
  } else if (typed) {
    const article = typed.closest(".nodule");
    if (article) select(Number(article.dataset.nodule));
    for (const details of all("details")) details.open ||= details.contains(typed);
    typed.elements[0].focus();
    say(`This entry is not recorded yet. Record it, or ${article ? "press Esc to drop" : "discard"} it.`, { alarm: true });
  }
  return !unsaved().length && !typed;
}

on("click", "#open-signing", (button) => {
  button.focus(); // Or an early Enter would press the last descriptor again.
  afterActions(() => {
    if (!allRecorded()) return;
    one("#signing")?.showModal();
    // The impression comes last, and must be in sight when Enter signs.
    one("#signing pre")?.scrollTo(0, one("#signing pre").scrollHeight);
  });
});
on("click", "#next-study, #print", ({ href }, event) => {
  event.preventDefault();
  afterActions(() => allRecorded() && location.assign(href));
});
on("click", "#copy", () => afterActions(copyReport));

async function copyReport() {
  const seen = one("#report-text").textContent;
  await refresh();
  if (!one("#signature")) return say("Nothing was copied: the study has changed, and is no longer signed.", { alarm: true });
  const report = one("#report-text");
  one("#report").open = true;
  report.scrollIntoView({ block: "nearest" });
  getSelection().selectAllChildren(report);
  const copied = await navigator.clipboard?.writeText(report.textContent).then(() => true, () => false);
  const outcome = copied ? "The report is on the clipboard." : "The report is selected: copy it with Ctrl-C.";
  if (report.textContent === seen) return say(outcome);
  return say(`It has been signed again since you opened it: read the new text. ${outcome}`, { alarm: true });
}

// The browser copies a selection at once, so the check can only follow.
on("copy", "#report-text", ({ textContent: copied }) =>
  afterActions(async () => {
    await refresh();
    if (one("#report-text")?.textContent !== copied) say("What you copied is out of date: the study has changed.", { alarm: true });
  }),
);

const staying = new AbortController();
const unrecorded = () => unsaved().length || one("form[data-unsent], #stage.drawing");
addEventListener("beforeunload", (event) => unrecorded() && event.preventDefault(), { signal: staying.signal });
addEventListener("lock", () => {
  staying.abort();
  stash(all("form[data-unsent=typed]").map(actionOf));
});
one("#logout").addEventListener("click", (event) => {
  if (unrecorded() && !confirm("Some changes are not recorded. Drop them and log out?")) event.stopPropagation();
});

// Navigation

on("click", "[data-selects]", ({ dataset }) => select(Number(dataset.selects)));
on("click", "[data-view]", ({ dataset }) => show(JSON.parse(dataset.view)));

const around = (items, at, step) => items[(at + step + items.length) % items.length];

function nextView() {
  const views = all(`#nodule-${selected}-views [data-view]`).map((button) => JSON.parse(button.dataset.view));
  const at = views.findIndex((view) => view.sop_uid === showing()?.sop_uid && view.frame === showing().frame);
  if (views.length) show(around(views, at, 1));
}

// A letter gives the keyboard to a group of choices. After a choice, Space and the arrows control the image again,
// and only further digits still reach the group.
let activeChoice;

function chooseInGroup(key, target) {
  const inGroup = target.matches(".choices button");
  const choices = [...((inGroup ? target : document.getElementById(activeChoice))?.parentElement.children ?? [])];
  const step = inGroup && { ArrowRight: 1, ArrowLeft: -1 }[key];
  if (step) {
    around(choices, choices.indexOf(target), step).focus();
    return true;
  }
  const choice = /^[1-9]$/.test(key) ? choices[key - 1] : inGroup && activeChoice && ["Enter", " "].includes(key) && target;
  if (!choice) return false;
  (activeChoice ? stage : choice).focus();
  choice.click();
  return true;
}

on("pointerdown", "main", () => (activeChoice = undefined));
onKey((key, { target, repeat }) => {
  if (!repeat && chooseInGroup(key, target)) return true;
  const group = all(`#nodule-${selected} [data-initial]`).find((choices) => choices.dataset.initial === key);
  const first = group && (one("[aria-pressed=true]", group) ?? one(".choices button", group));
  const step = { n: 1, p: -1 }[key];
  const listed = all(".nodules button:not(:has(.merged))").map((button) => Number(button.dataset.selects));
  activeChoice = first?.id;
  if (first) first.focus();
  else if (step) select(around(listed, listed.indexOf(selected), step));
  else if (key === "v") nextView();
  return Boolean(first ?? step ?? key === "v");
});
takeKeysWhileDrawing();

sessionStorage.opened = location.pathname;
initPage();
select(nodules()[0]);
if (!showing()) showFirst();
unstash();
