// Fetches thumbnails as they scroll into view, and few at a time: a browser has six connections to a server,
// and the frame or the action that a reader is waiting for must find one free.
import { all } from "./page.js";

const MAX_PARALLEL = 2;
const waiting = new Set();
let loading = 0;

function loadNext() {
  if (loading === MAX_PARALLEL || !waiting.size) return;
  const [image] = waiting;
  waiting.delete(image);
  loading++;
  image.onload = image.onerror = () => {
    loading--;
    loadNext();
  };
  image.setAttribute(image.matches("img") ? "src" : "href", image.dataset.src);
}

const observer = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    observer.unobserve(target);
    waiting.add(target.querySelector("[data-src]"));
    loadNext();
  }
});

export function loadThumbnails() {
  for (const button of all(":is(.strip button, .pair svg):not(:has([src], [href]))")) observer.observe(button);
}
