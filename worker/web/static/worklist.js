// Files, folders and zips that a reader drops on the worklist, or chooses.
import { load } from "./list.js";
import { on, one, post, restartIdleClock } from "./page.js";

const MAX_LINKS = 12;
const STUDIES_PER_REQUEST = 1000;
const OUTCOMES = { added: "added", held: "held for an operator", set_aside: "set aside", failed: "not stored" };

const panel = one("#uploads");
const waiting = [];
let batch;

const counted = (count, noun, plural = `${noun}s`) => `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const failure = (name, reason) => ({ files: [{ name, outcome: "failed", reason }], studies: {} });

// Not fetch, which says nothing of an upload's progress.
function send({ name, file }, progressed) {
  return new Promise((resolve) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    request.open("POST", "/uploads");
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.setRequestHeader("X-CSRF-Token", document.body.dataset.csrf);
    request.setRequestHeader("X-File-Name", encodeURIComponent(name.toWellFormed()));
    request.upload.onprogress = ({ loaded }) => progressed(loaded);
    request.onloadend = () => {
      const { status, response } = request;
      const trouble = status ? `The server failed (${status}).` : "The file could not be read, or the server reached.";
      resolve(status === 200 ? response : failure(name, response?.detail ?? trouble));
    };
    request.send(file);
  });
}

function record({ files, studies }) {
  for (const { name, outcome, reason } of files) {
    batch.counts[outcome] = (batch.counts[outcome] ?? 0) + 1;
    if (outcome === "added") continue;
    const row = one("tbody", panel).insertRow();
    row.insertCell().append(element("bdi", { textContent: name }));
    row.append(element("td", { textContent: `${OUTCOMES[outcome]}: ${reason}`, className: outcome === "set_aside" ? "" : "caution" }));
    one(".outcomes", panel).hidden = false;
  }
  for (const [id, label] of Object.entries(studies)) {
    if (batch.studies.has(id)) continue;
    batch.studies.add(id);
    if (batch.studies.size <= MAX_LINKS) one(".studies", panel).append(element("a", { href: `/studies/${id}`, textContent: label }));
  }
}

function summary() {
  const { counts, studies } = batch;
  const parts = Object.keys(OUTCOMES).filter((outcome) => counts[outcome]);
  const said = parts.map((outcome) => `${counted(counts[outcome], "file")} ${OUTCOMES[outcome]}`).join(", ") || "There was no file";
  return `${said}. ${studies.size ? `${counted(studies.size, "study", "studies")}.` : ""}${counts.failed ? " Add the files that were not stored again." : ""}`;
}

async function sendAll() {
  const [bar, status] = [one("progress", panel), one("[role=status]", panel)];
  while (waiting.length) {
    const next = waiting.shift();
    status.textContent = `Sending file ${++batch.begun} of ${batch.begun + waiting.length}…`;
    const progressed = (bytes) => {
      restartIdleClock();
      Object.assign(bar, { max: batch.bytes || 1, value: batch.sent + bytes });
      if (bytes === next.file.size && /\.zip$/i.test(next.name)) status.textContent = "Unpacking the zip…";
    };
    record(await send(next, progressed));
    batch.sent += next.file.size;
  }
  const { counts, studies } = batch;
  status.textContent = summary();
  batch = undefined;
  showBusy(false);
  // A study that lacks a file stays open for its quiet period, so that the file can follow.
  const ids = counts.failed ? [] : [...studies];
  while (ids.length) await post("/uploads/complete", { study_ids: ids.splice(0, STUDIES_PER_REQUEST) });
  await load();
}

function showBusy(busy) {
  one("progress", panel).hidden = !busy;
  one("#close-uploads").hidden = busy;
}

function add(files, unreadable = []) {
  const idle = !batch;
  if (idle) {
    batch = { begun: 0, bytes: 0, sent: 0, counts: {}, studies: new Set() };
    for (const part of ["tbody", ".studies"]) one(part, panel).replaceChildren();
    one(".outcomes", panel).hidden = true;
    one("progress", panel).value = 0;
    panel.hidden = false;
    showBusy(true);
  }
  for (const name of unreadable) record(failure(name, "The browser could not read it."));
  for (const item of files.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }))) {
    waiting.push(item);
    batch.bytes += item.file.size;
  }
  return idle && sendAll();
}

async function collect(entry, files, unreadable) {
  const name = entry.fullPath.slice(1);
  try {
    if (entry.isFile) {
      files.push({ name, file: await new Promise((...settle) => entry.file(...settle)) });
      return;
    }
    // A folder comes a hundred entries at a time.
    const reader = entry.createReader();
    const more = () => new Promise((...settle) => reader.readEntries(...settle));
    for (let entries = await more(); entries.length; entries = await more()) {
      for (const child of entries) await collect(child, files, unreadable);
    }
  } catch {
    unreadable.push(name);
  }
}

function takeDrops() {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    one("#drop-hint").hidden = false;
  });
  addEventListener("dragleave", () => (one("#drop-hint").hidden = true));
  addEventListener("drop", async (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    one("#drop-hint").hidden = true;
    // The items can be read only until the first await.
    const dropped = [...event.dataTransfer.items].map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
    const [files, unreadable] = [[], []];
    for (const [entry, file] of dropped) {
      if (entry?.isDirectory) await collect(entry, files, unreadable);
      else if (file) files.push({ name: file.name, file });
    }
    await add(files, unreadable);
  });
}

on("click", "[data-chooses]", ({ dataset }) => document.getElementById(dataset.chooses).click());
on("change", "[type=file]", (input) => {
  const files = [...input.files].map((file) => ({ name: file.webkitRelativePath || file.name, file }));
  input.value = "";
  return add(files);
});
on("click", "#close-uploads", () => (panel.hidden = true));

const leaving = new AbortController();
addEventListener("beforeunload", (event) => batch && event.preventDefault(), { signal: leaving.signal });
addEventListener("lock", () => leaving.abort());
takeDrops();
