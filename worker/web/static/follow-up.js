// The follow-up list: closing an entry with a reason, and reopening it.
import { load } from "./list.js";
import { on, one, post, say } from "./page.js";

const dialog = one("#closing");
let studyUid;

function checkbox(number, name) {
  const label = Object.assign(document.createElement("label"), { className: "check" });
  const box = Object.assign(document.createElement("input"), { type: "checkbox", name: "nodules", value: number, checked: true });
  label.append(box, number > 0 ? `Nodule ${name}` : name);
  return label;
}

// The list is loaded again even after a refusal, since the entry may have changed.
async function change(url, body, outcome) {
  try {
    await post(url, body);
    dialog.close();
    say(outcome);
  } finally {
    await load();
  }
}

on("click", "[data-closes]", (button) => {
  const { study_uid, nodules } = JSON.parse(button.dataset.closes);
  const names = JSON.parse(button.dataset.names);
  studyUid = study_uid;
  one("form", dialog).reset();
  one("#closing-title bdi").textContent = one(".open", button.closest("tr")).textContent;
  one("#closing-nodules").replaceChildren(...nodules.map((number, at) => checkbox(number, names[at])));
  dialog.showModal();
});
on("click", "#keep-open", () => dialog.close());
on("submit", "#closing form", (form, event) => {
  event.preventDefault();
  const values = new FormData(form);
  const nodules = values.getAll("nodules").map(Number);
  if (!nodules.length) return say("Choose at least one nodule.", { alarm: true });
  const closure = { study_uid: studyUid, nodules, reason: values.get("reason") };
  return change("/follow-up/close", closure, "Closed. It is now listed under “Closed by reader”.");
});
on("click", "[data-reopens]", ({ dataset }) => change("/follow-up/reopen", JSON.parse(dataset.reopens), "Reopened."));
