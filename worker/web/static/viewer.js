// The image: its frames, zoom and brightness, and the outlines over it.
import { all, on, one, onKey, request, titleOf } from "./page.js";

const KEPT_BYTES = 300e6;
const FRAMES_AHEAD = 4;
const USUAL_FRAME_MS = 50;
const PAN_PIXELS = 60;
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const stage = one("#stage");
const picture = one("#picture");
const canvas = one("canvas", picture);
const slider = one("#frame");
const clamp = (value, least, most) => Math.min(most, Math.max(least, value));

// `wanted` is the frame last asked for, and `current` the one on the screen. Outlines follow `current`.
let wanted, current, loading;
let outlines = [];
let selected, playing, held;
const UPRIGHT = { zoom: 1, x: 0, y: 0, brightness: 1, contrast: 1 };
const view = { ...UPRIGHT };

// Nothing may be cached by the browser, so frames are kept here, for as long as the page lives.
const frames = new Map();
let keptBytes = 0;

function frameAt(slide, frame) {
  const url = `${slide.dataset.url}/frames/${frame}`;
  if (!frames.has(url)) {
    frames.set(url, download(url));
    frames.get(url).catch(() => frames.delete(url));
  }
  return frames.get(url);
}

async function download(url) {
  const response = await request(url);
  const [count, ms, aspect] = ["Frames", "Frame-Ms", "Pixel-Aspect"].map((name) => +response.headers.get(`X-${name}`));
  const blob = await response.blob();
  if ((keptBytes += blob.size) > KEPT_BYTES) {
    frames.clear();
    keptBytes = 0;
  }
  return { blob, count, ms, aspect };
}

const slideOf = (uid) => all(".slide").find((slide) => slide.dataset.sopUid === uid);

export function show({ sop_uid, frame }) {
  const slide = slideOf(sop_uid);
  if (slide && !held) loading = load(slide, sop_uid, frame);
  return loading;
}

// Shows the outline's frame, and pans to it if a zoom has left it out of view.
export async function reveal(outlined) {
  await show(outlined);
  if (current?.sop_uid !== outlined.sop_uid) return;
  const [box, sight] = [canvas, stage].map((element) => element.getBoundingClientRect());
  const middle = (axis) => outlined.outline.reduce((sum, point) => sum + point[axis], 0) / outlined.outline.length;
  const x = box.x + (box.width * middle(0)) / canvas.width - sight.x - sight.width / 2;
  const y = box.y + (box.height * middle(1)) / canvas.height - sight.y - sight.height / 2;
  const hidden = Math.abs(x) > sight.width * 0.4 || Math.abs(y) > sight.height * 0.4;
  if (hidden && (view.zoom > 1 || view.x || view.y)) change({ x: view.x - x, y: view.y - y });
}

async function load(slide, sop_uid, frame) {
  if (sop_uid !== wanted?.sop_uid) play(false);
  frame ??= outlines.find((outline) => outline.sop_uid === sop_uid)?.frame ?? 1;
  const asked = (wanted = { sop_uid, frame });
  one(".slide[aria-current]")?.removeAttribute("aria-current");
  slide.ariaCurrent = "true";
  slide.scrollIntoView({ block: "nearest" });
  stage.ariaBusy = "true";
  try {
    const loaded = await frameAt(slide, frame);
    const bitmap = await createImageBitmap(loaded.blob);
    if (asked === wanted) display({ ...asked, ...loaded, slide }, bitmap);
    bitmap.close();
  } catch (error) {
    if (asked === wanted) displayNothing(slide, error.message);
  }
}

function display(loaded, bitmap) {
  current = loaded;
  const { slide, frame, count } = current;
  const { width, height } = Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  one("svg", picture).setAttribute("viewBox", `-0.5 -0.5 ${width} ${height}`);
  Object.assign(slider, { max: count, value: frame });
  describe(slide, "");
  layOut();
  drawOutlines();
  for (let ahead = frame + 1; ahead <= Math.min(count, frame + FRAMES_AHEAD); ahead++) frameAt(slide, ahead);
  if (count === 1 && slide.nextElementSibling) frameAt(slide.nextElementSibling, 1);
}

function displayNothing(slide, reason) {
  current = undefined;
  play(false);
  describe(slide, reason);
}

function describe(slide, reason) {
  const slides = all(".slide");
  const loop = current?.count > 1 ? ` · frame ${current.frame} of ${current.count}` : "";
  one("#position").textContent = `Image ${slides.indexOf(slide) + 1} of ${slides.length}${loop}`;
  one("#no-picture").textContent = reason;
  one("#cine").hidden = !loop;
  picture.hidden = !current;
  stage.ariaBusy = "false";
}

function layOut() {
  if (!current) return;
  const [width, height] = [canvas.width, canvas.height * current.aspect];
  const scale = view.zoom * Math.min(stage.clientWidth / width, stage.clientHeight / height);
  Object.assign(picture.style, {
    width: `${width * scale}px`,
    height: `${height * scale}px`,
    translate: `calc(${view.x}px - 50%) calc(${view.y}px - 50%)`,
  });
  canvas.style.filter = `brightness(${view.brightness}) contrast(${view.contrast})`;
}

export function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

const tag = (name, style) => Object.assign(document.createElement("span"), { textContent: name, className: `tag ${style}` });

// A label is placed above its outline, clear of the margin that the reader must judge.
function label({ nodule, name = nodule, outline, style }) {
  const [x, y] = outline.reduce((top, point) => (point[1] < top[1] ? point : top));
  const element = tag(name, style);
  Object.assign(element.style, { left: `${(100 * x) / canvas.width}%`, top: `${(100 * y) / canvas.height}%` });
  return element;
}

function drawOutlines() {
  const here = outlines.filter((outline) => outline.sop_uid === current?.sop_uid && outline.frame === current.frame);
  const polygon = ({ nodule, outline, style }) =>
    shape("polygon", { points: outline.join(" "), class: `${style}${nodule === selected ? " selected" : ""}` });
  one("#outlines").replaceChildren(...here.map(polygon));
  one("#labels").replaceChildren(...here.filter((outline) => outline.style !== "replaced").map(label));
  // Without this, a reader who has stepped to another nodule would correct the one in the panel.
  const elsewhere = selected && here.length && !here.some((outline) => outline.nodule === selected);
  const title = titleOf(selected).replace(/^./, (initial) => initial.toLowerCase());
  one("#elsewhere").textContent = elsewhere ? `The panel and its keys are for ${title}, not outlined here.` : "";
}

export function setOutlines(those, selectedNodule) {
  [outlines, selected] = [those, selectedNodule];
  const seen = Map.groupBy(outlines.filter((outline) => outline.style !== "replaced"), (outline) => outline.sop_uid);
  for (const slide of all(".slide")) {
    const styles = new Map(seen.get(slide.dataset.sopUid)?.map((outline) => [outline.name ?? outline.nodule, outline.style]));
    one(".tags", slide).replaceChildren(...[...styles].map((pair) => tag(...pair)));
  }
  drawOutlines();
}

export const showing = () => wanted;
export const showFirst = () => show({ sop_uid: one(".slide")?.dataset.sopUid }) ?? displayNothing(undefined, "No image.");

// Keeps the frame on the screen from changing while a reader draws on it, and says which it is.
export async function hold() {
  play(false);
  held = true;
  await loading;
  held = Boolean(current);
  return current && { ...wanted, width: canvas.width, height: canvas.height };
}

export const release = () => (held = false);

export function pixelAt({ clientX, clientY }) {
  const box = canvas.getBoundingClientRect();
  return [((clientX - box.x) / box.width) * canvas.width - 0.5, ((clientY - box.y) / box.height) * canvas.height - 0.5];
}

function stepImage(step) {
  const slides = all(".slide");
  const slide = slides[slides.indexOf(slideOf(wanted?.sop_uid)) + step];
  if (slide) show({ sop_uid: slide.dataset.sopUid });
}

function stepFrame(step) {
  if (!(current?.count > 1) || current.sop_uid !== wanted.sop_uid) return stepImage(step);
  play(false);
  return show({ ...wanted, frame: clamp(wanted.frame + step, 1, current.count) });
}

async function play(on) {
  const turn = (playing = on && !held && current?.count > 1 && {});
  one("#play").ariaPressed = String(Boolean(turn));
  while (turn && playing === turn) {
    const pause = new Promise((resolve) => setTimeout(resolve, current.ms || USUAL_FRAME_MS));
    await Promise.all([pause, show({ ...wanted, frame: (wanted.frame % current.count) + 1 })]);
  }
}

function change(values) {
  Object.assign(view, values);
  for (const name of ["brightness", "contrast"]) view[name] = clamp(view[name], 0.3, 4);
  layOut();
}

function zoom(by, [x, y] = [0, 0]) {
  const factor = clamp(view.zoom * by, 1, 12) / view.zoom;
  change({ zoom: view.zoom * factor, x: x + (view.x - x) * factor, y: y + (view.y - y) * factor });
}

stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  const box = stage.getBoundingClientRect();
  const pointer = [event.clientX - box.x - box.width / 2, event.clientY - box.y - box.height / 2];
  if (event.ctrlKey) zoom(event.deltaY < 0 ? 1.15 : 1 / 1.15, pointer);
  else if (event.deltaY) stepFrame(Math.sign(event.deltaY));
});
stage.addEventListener("pointerdown", (event) => stage.setPointerCapture(event.pointerId));
stage.addEventListener("pointermove", ({ buttons, movementX, movementY }) => {
  if (buttons === 1 && !held) change({ x: view.x + movementX, y: view.y + movementY });
  if (buttons === 2) change({ brightness: view.brightness - movementY / 200, contrast: view.contrast + movementX / 400 });
});
stage.addEventListener("contextmenu", (event) => event.preventDefault());
new ResizeObserver(layOut).observe(stage);

slider.addEventListener("input", () => stepFrame(slider.valueAsNumber - wanted.frame));
// After a click, Space and the arrows belong to the image again, not to the button.
on("click", ".reading button:not(#open-signing, form *)", (_, { detail }) => detail && stage.focus());
on("click", ".slide", (slide) => show({ sop_uid: slide.dataset.sopUid }));
on("click", "#play", () => play(!playing));
on("click", "#reset-view", () => change(UPRIGHT));
on("click", "#toggle-outlines", (button) => {
  button.ariaPressed = String(!one("main").classList.toggle("bare"));
});

onKey((key, { target, shiftKey }) => {
  const arrow = ARROWS[key];
  if ((key === " " && target.matches("button, summary, input")) || (arrow?.[1] && target.closest(".panel"))) return false;
  const action = {
    j: () => stepImage(1),
    k: () => stepImage(-1),
    " ": () => play(!playing),
    "+": () => zoom(1.25),
    "=": () => zoom(1.25),
    "-": () => zoom(0.8),
    "]": () => change({ brightness: view.brightness * 1.1 }),
    "[": () => change({ brightness: view.brightness / 1.1 }),
  }[key];
  if (action) action();
  else if (arrow && shiftKey) change({ x: view.x - PAN_PIXELS * arrow[0], y: view.y - PAN_PIXELS * arrow[1] });
  else if (arrow) arrow[0] ? stepFrame(arrow[0]) : stepImage(arrow[1]);
  return Boolean(action ?? arrow);
});
