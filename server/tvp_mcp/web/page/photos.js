// Getting a photo onto the page: by drop, paste or file dialog, or from the inbox.

import { json, loadInto } from "./api.js";
import { $, fill, h } from "./dom.js";

const thumbnails = new Map();

export const photoPath = (name) => `/api/photos/${encodeURIComponent(name)}`;

export function onFile(take) {
  const offer = (event, files) => {
    if (!files.length) return;
    event.preventDefault();
    location.hash = "measure";
    take(files[0]);
  };
  $("file").onchange = (event) => {
    offer(event, $("file").files);
    $("file").value = "";
  };
  addEventListener("paste", (event) => offer(event, event.clipboardData.files));
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.add("dragging");
  });
  addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dragging"));
  addEventListener("drop", (event) => {
    document.body.classList.remove("dragging");
    offer(event, event.dataTransfer.files);
  });
}

/** Gives the photo's name in the inbox. */
export async function upload(file, mostBytes) {
  if (file.size > mostBytes) throw new Error(`The photo is over ${mostBytes / 1e6} MB; save a smaller copy.`);
  return (await json(`/photos/${encodeURIComponent(file.name)}`, { method: "PUT", body: file })).name;
}

export async function showRecent(current, open) {
  const names = await json("/api/photos");
  const fresh = names.filter((name) => !thumbnails.has(name));
  for (const name of fresh) {
    thumbnails.set(name, h("button.thumbnail", { title: name, onclick: () => open(name) }, h("img", { alt: "" })));
  }
  for (const [name, button] of thumbnails) button.ariaPressed = name === current;
  fill($("recent"), names.map((name) => thumbnails.get(name)));
  // One at a time, since each is a whole photo for the server to decode.
  for (const name of fresh) {
    const button = thumbnails.get(name);
    await loadInto(button.firstChild, `${photoPath(name)}/preview?small`).catch(() => (button.hidden = true));
  }
}
