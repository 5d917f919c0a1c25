// The blinded read. The findings stay in this page until they are submitted, all at once.
import { draw, takeKeysWhileDrawing } from "./drawing.js";
import { all, filled, on, one, post, request, say } from "./page.js";
import { stashWork, takeStashedWork } from "./stash.js";
import { loadThumbnails } from "./thumbnails.js";
import { setOutlines, show, showFirst } from "./viewer.js";

const drawings = new WeakMap();
const findings = () => all("#findings form");
const isDrawing = () => one("#stage").matches(".drawing");
const hasDraft = () => findings().length > 0 || isDrawing();
const subject = (page = document) => JSON.parse(one(".patient", page).dataset.subject);
const leaving = new AbortController();

function recount() {
  const forms = findings();
  forms.forEach((form, index) => (one(".count", form).textContent = index + 1));
  one("#tally").textContent = `${forms.length || "no"} nodule${forms.length > 1 ? "s" : ""}`;
  setOutlines(forms.map((form, index) => ({ ...drawings.get(form), nodule: index + 1, style: "shade-0" })));
}

function addFinding(drawn) {
  const form = one("#finding").content.firstElementChild.cloneNode(true);
  drawings.set(form, drawn);
  one("#findings").append(form);
  recount();
  return form;
}

function restoreDraft() {
  for (const { drawn, fields } of takeStashedWork()) {
    const form = addFinding(drawn);
    for (const [name, value] of fields) {
      const choice = all(".choices input", form).find((input) => input.name === name && input.value === value);
      if (choice) choice.checked = true;
      else form.elements[name].value = value;
    }
  }
  if (findings().length) say("Your findings were kept when your login ended. Look for late images before you submit.", { alarm: true });
}

// For a reader with a pointer, Space and the arrows stay with the image, and never change a descriptor.
let pointing = false;
for (const type of ["pointerup", "keydown"]) addEventListener(type, () => (pointing = type === "pointerup"), true);
on("click", ".choices input", () => pointing && one("#stage").focus());

on("click", "#add-nodule", async () => {
  const drawn = await draw();
  if (!drawn) return;
  const form = addFinding(drawn);
  if (pointing) form.scrollIntoView({ block: "nearest" });
  else one("input", form).focus();
});
on("click", ".finding .show", ({ form }) => show(drawings.get(form)));
on("click", ".finding .remove", ({ form }) => {
  form.remove();
  recount();
});
on("submit", ".finding", (_, event) => event.preventDefault());

function explain(message) {
  Object.assign(one("#obstacle"), { textContent: message, hidden: false }).scrollIntoView();
}

// Late images join the strip, and the findings stay as they are.
async function takeNewImages() {
  const page = new DOMParser().parseFromString(await (await request(location.pathname)).text(), "text/html");
  if (!one("#finding", page) || subject(page).study_uid !== subject().study_uid) return;
  const known = new Set(all(".slide").map((slide) => slide.dataset.url));
  for (const part of [".patient", ".strip"]) one(part).replaceWith(one(part, page));
  recount();
  loadThumbnails();
  const late = all(".slide").find((slide) => !known.has(slide.dataset.url));
  await (late ? show({ sop_uid: late.dataset.sopUid }) : showFirst());
}

async function finish(url, body) {
  const buttons = all(".panel > footer button");
  for (const button of buttons) button.disabled = true;
  try {
    await post(url, { ...subject(), ...body });
  } catch (error) {
    if (error.status === 409) await takeNewImages().catch(() => {});
    for (const button of buttons) button.disabled = false;
    return explain(error.message);
  }
  leaving.abort();
  return location.replace(location.pathname.replace("blinded", "studies"));
}

on("click", "#submit", () => {
  if (isDrawing()) {
    one("#stage").focus();
    return say("An outline is not finished. Enter finishes it, and Esc gives it up.", { alarm: true });
  }
  if (!findings().length && one("#picture").hidden) return explain("No image is on the screen, so none can be called clear.");
  if (!findings().every((form) => form.reportValidity())) return undefined;
  const nodules = findings().map((form) => ({
    ...drawings.get(form),
    ...filled(form),
    foci: new FormData(form).getAll("foci"),
  }));
  const question = `Submit this blinded read, with ${one("#tally").textContent}? It cannot be changed.`;
  return confirm(question) && finish(location.pathname, { nodules });
});
on("click", "#decline", () => {
  const loss = hasDraft() ? " What you have drawn is dropped." : "";
  return confirm(`Show the result? You can then never read this study blinded.${loss}`) && finish(`${location.pathname}/decline`);
});

addEventListener("beforeunload", (event) => hasDraft() && event.preventDefault(), { signal: leaving.signal });
addEventListener("lock", () => {
  leaving.abort();
  stashWork(findings().map((form) => ({ drawn: drawings.get(form), fields: [...new FormData(form)] })));
});
one("#logout").addEventListener("click", (event) => {
  if (hasDraft() && !confirm("Your findings are not submitted. Drop them and log out?")) event.stopPropagation();
});
takeKeysWhileDrawing();
showFirst();
loadThumbnails();
restoreDraft();
