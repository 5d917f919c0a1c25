// The printable report. It opens the print dialog once its key images have loaded.
import { all, on, say } from "./page.js";

function load(image) {
  return new Promise((resolve) => {
    image.onload = () => resolve(true);
    image.onerror = () => resolve(false);
    image.setAttribute(image.matches("img") ? "src" : "href", image.dataset.src);
  });
}

const loading = Promise.all(all("[data-src]").map(load));

async function printReport() {
  if ((await loading).includes(false)) say("A key image could not be loaded.", { alarm: true });
  print();
}

on("click", "#print", printReport);
printReport();
