// The study page's forms for the gland, lymph nodes and free text.
import { on } from "./page.js";

// The fields whose empty value means something: the reader has cleared them.
export function clearedFields(form) {
  const fields = {};
  for (const name of ["text", "note", "neck_level"]) if (form.elements[name]) fields[name] = form.elements[name].value;
  if (form.elements.features) fields.features = new FormData(form).getAll("features");
  return fields;
}

on("keydown", "form[data-action] textarea", ({ form }, event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});

// A replacement starts from thyrad's own words, and keeps what the reader had added.
on("change", "[data-proposed]", ({ checked, dataset: { proposed }, form: { elements } }) => {
  const added = elements.text.value.replace(proposed, "").trim();
  elements.text.value = checked ? `${proposed}\n${added}`.trim() : added;
});
