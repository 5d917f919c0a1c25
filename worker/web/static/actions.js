// The queue of a reader's actions and their delivery to the server. An action is always recorded, queued, or kept after a
// refusal. A queued or kept action is dropped only when it is recorded or the reader discards it.
import { one, post, say, titleOf } from "./page.js";
import { stashWork, takeStashedWork } from "./stash.js";

const RETRY_MS = 2000;
const ANSWER_MS = 90_000;
const REVERSALS = ["undo", "redo"];

// An entry has its `action`; the `subject` that the reader saw; an `id`, by which the server records it only
// once; and perhaps the `form` that it was typed in. One with `run` is a callback that runs in queue order.
const queue = [];
let kept = [];
// Why the queue is stuck, and the last refusal.
let lost, refused;
let hooks, wake;

// `subject()` names the state on the page, `refresh()` brings that up to date, `recorded(entry, response)`
// follows each success, and `changed()` any change of what is unsaved.
export const connect = (callbacks) => (hooks = callbacks);
export const queued = () => queue.filter((entry) => entry.action);
export const unsaved = () => [...kept, ...queued().filter((entry) => !entry.recorded)];
export const busy = () => queue.length > 0;

const same = (first, second) => JSON.stringify(first) === JSON.stringify(second);
// A signature or an undo holds no work, and must never be repeated on a state that the reader has not seen.
const holdsWork = ({ action }) => action && !["sign", ...REVERSALS].includes(action.action);
const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export function act(action, form) {
  if (same(action, queue.at(-1)?.action) && !REVERSALS.includes(action.action)) return;
  enqueue({ action, form, subject: hooks.subject(), id: newId() });
}

// Runs once all that is queued has been recorded, or kept.
export function afterActions(run) {
  if (lost) say("Wait until the server can be reached: your last changes may not be recorded yet.", { alarm: true });
  else enqueue({ run });
}

function enqueue(entry) {
  queue.push(entry);
  render();
  if (queue.length === 1) drain();
}

async function drain() {
  while (queue.length) {
    const [entry] = queue;
    if (entry.action) await deliver(entry);
    else await persist(entry.run).catch(({ message }) => say(message, { alarm: true }));
    queue.shift();
    render();
  }
}

async function deliver(entry) {
  const { action, id } = entry;
  // An undo applies to the latest action, so it uses the page's current version, not the one when it was queued.
  const subject = REVERSALS.includes(action.action) ? hooks.subject() : entry.subject;
  const send = () => post(one(".patient").dataset.actions, { ...subject, action, id }, { signal: AbortSignal.timeout(ANSWER_MS) });
  const refresh = () => persist(hooks.refresh).catch(({ message }) => say(message, { alarm: true }));
  let response;
  try {
    response = await persist(send);
  } catch (refusal) {
    if (refusal.status === 409) await refresh();
    return keep(entry, refusal);
  }
  entry.recorded = true;
  kept = kept.filter((other) => !supersedes(entry, other));
  if (entry.form?.dataset.unsent === "sent") delete entry.form.dataset.unsent;
  await refresh();
  return hooks.recorded(entry, response);
}

// Retries until the server answers, because an unanswered request may or may not have arrived.
async function persist(request) {
  for (;;) {
    try {
      const answer = await request();
      lost = undefined;
      return answer;
    } catch (error) {
      lost = undefined;
      if (![0, 502, 503, 504].includes(error.status)) throw error;
      lost = `${error.message} Trying again…`;
      render();
      await new Promise((resolve) => setTimeout((wake = resolve), RETRY_MS));
    }
  }
}

addEventListener("online", () => wake?.());

// The actions behind a refused one were meant to follow it, so they are kept with it.
function keep(entry, { message, body }) {
  const behind = queue.splice(1);
  const work = [entry, ...behind].filter(holdsWork);
  kept = [...kept.filter((other) => !work.some((newer) => supersedes(newer, other))), ...work];
  if (work.length) refused = { message, entry, question: body?.question };
  else say(message, { alarm: true });
}

// Whether a newer action repeats a refused one or gives it another value, which resolves the refusal.
function supersedes({ action: newer }, { action: older }) {
  const target = (action) => [action.action, action.nodule, action.focus, action.view, action.views, action.kind, action.item, action.key];
  const groups = (action) => /^(correct|set_(gland|structure|dimensions))$/.test(action.action) && Object.keys(action.corrected_mm ?? action).sort();
  const drawsAnother = newer.action === "draw" && (!newer.nodule || newer.sop_uid !== older.sop_uid);
  const addsAnother = newer.action === "set_structure" && !newer.key && newer.side + newer.neck_level !== older.side + older.neck_level;
  return same([target(newer), groups(newer)], [target(older), groups(older)]) && !drawsAnother && !addsAnother;
}

function applyKept() {
  const entries = kept;
  [kept, refused] = [[], undefined];
  for (const entry of entries) enqueue({ ...entry, subject: hooks.subject() });
}

export function stash(typed) {
  const work = [...unsaved().filter(holdsWork), ...typed.map((action) => ({ action, id: newId() }))];
  stashWork(work.map(({ action, id }) => ({ action, id })));
}

export function unstash() {
  const entries = takeStashedWork();
  if (!entries.length) return;
  [kept, refused] = [entries, { message: "Your login ended first." }];
  render();
}

function discardKept() {
  for (const { form } of kept) {
    form?.reset();
    delete form?.dataset.unsent;
  }
  [kept, refused] = [[], undefined];
  render();
}

function answer(question, number) {
  const { action } = refused.entry;
  action.keep = { ...action.keep, [question.entry]: Number(number) };
  applyKept();
}

const PHRASES = {
  correct: ({ action, nodule, ...groups }) => Object.entries(groups).map(([group, value]) => `${group} ${String(value) || "none"}`),
  set_focus: ({ focus, present }) => `${present ? "with" : "without"} ${focus} foci`,
  set_size: ({ dimensions_mm }) => (dimensions_mm.length ? `size ${dimensions_mm.join(" × ")} mm` : "size as measured"),
  set_dimensions: ({ corrected_mm }) => Object.entries(corrected_mm).map(([axis, mm]) => `${axis} ${mm ? `${mm} mm` : "as measured"}`),
  set_level: ({ level }) => `level ${level}`,
  set_side: ({ side }) => `side ${side}`,
  set_plane: ({ plane }) => `plane ${plane}`,
  set_report_text: ({ item, text }) => `${item} “${text ?? ""}”`,
  set_impression: ({ text }) => `impression “${text}”`,
  set_gland: ({ action, ...items }) => Object.entries(items).map(([item, value]) => `${item} ${value ?? "not stated"}`),
  set_structure: ({ action, key = "new lymph node", ...items }) => [key.split("-")[0], ...Object.values(items).flat()].filter(Boolean).join(", "),
  draw: () => "outline",
  merge: ({ into }) => `merge into ${titleOf(into).replace("Nodule", "nodule")}`,
};

function inWords(action) {
  const subject = action.nodule ? titleOf(action.nodule) : action.outline ? "New nodule" : "Study";
  return `${subject}: ${PHRASES[action.action]?.(action) ?? action.action}`.replaceAll("_", " ");
}

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

function choices() {
  if (lost || !kept.length) return [];
  const { question } = kept.includes(refused?.entry) ? refused : {};
  const answers = Object.entries(question?.choices ?? {}).map(([number, words]) => [
    `${titleOf(number)}: ${words}`,
    () => answer(question, number),
  ]);
  return [...(question ? answers : [["Apply again", applyKept]]), ["Discard", discardKept]];
}

function render() {
  const bar = one("#unsaved");
  const listed = lost ? unsaved() : kept;
  bar.hidden = !lost && !kept.length;
  one("p", bar).textContent = bar.hidden ? "" : `${listed.length ? "Not recorded. " : ""}${lost ?? refused?.message ?? ""}`;
  one("ul", bar).replaceChildren(...listed.map(({ action }) => element("li", { textContent: inWords(action) })));
  one(".row", bar).replaceChildren(...choices().map(([textContent, onclick]) => element("button", { textContent, onclick })));
  one("main").ariaBusy = String(busy() && !lost);
  hooks.changed();
}
