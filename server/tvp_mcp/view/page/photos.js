// Getting a photo into the view: by drop, paste or file dialog, or from those that the server has.

import { resetControls } from "./controls.js";
import { $, button, fill, h, hush, notify, plural, showDialog } from "./dom.js";
import { resetZoom } from "./stage.js";
import { act, change, host, set, state, succeeded, takeSheet } from "./state.js";

const MOST_FURTHER = 4;
let opening = 0;

/** Gives whether it is now shown, which it is not if another was asked for meanwhile. */
export async function openPhoto(image) {
  const mine = ++opening;
  notify("busy", "Opening the photo…");
  const { picture, ...photo } = await act("show", { image });
  const { sheet } = await act("sheet", { photo: photo.photo });
  if (mine !== opening) return false;
  hush();
  $("photo").src = picture;
  $("photo-name").textContent = photo.name;
  $("measure").style.setProperty("--aspect", photo.size[0] / photo.size[1]);
  resetZoom();
  set({ photo, sheet: null, selected: null, live: null, view: "measure" });
  takeSheet(sheet);
  resetControls();
  addDetail(photo);
  return true;
}

/** The view works without either, so they come after it is shown. */
async function addDetail(photo) {
  const { corners, edges } = await act("snaps", { image: photo.image }).catch(() => ({}));
  Object.assign(photo, { corners, edges });
  const { picture } = await act("sharper", { image: photo.image }).catch(() => ({}));
  if (picture && state.photo === photo) $("photo").src = picture;
}

/** Gives the paths of those that arrived, and why the others did not. */
async function uploadAll(files) {
  const [images, faults] = [[], []];
  for (const file of files) {
    const tell = (share) => notify("busy", `Adding ${file.name}…${share ? ` ${Math.round(100 * share)}%` : ""}`);
    try {
      tell(0);
      if (file.size > state.about.most_bytes) throw new Error(`${file.name} is over ${state.about.most_bytes / 1e6} MB; save a smaller copy.`);
      images.push(succeeded(await host.upload(file, tell)).image);
    } catch (error) {
      if (error.isSignedOut) throw error;
      faults.push(error.message);
    }
  }
  return { images: [...new Set(images)], faults };
}

async function takeFiles(files) {
  const { images: [first, ...others], faults } = await uploadAll(files);
  const isShown = first && await openPhoto(first);
  const more = isShown && others.length > 0 && [
    `${plural(others.length + 1, "photo")} added. The first is open, and all are under Photos. `,
    others.length <= MOST_FURTHER && button("They show one scene: use them together", () => pinFurther(others), "button.link"),
  ];
  if (faults.length || more) notify(faults.length ? "fault" : "offer", faults.join(" "), " ", more);
  if (isShown) dispatchEvent(new Event("photo-picked"));
}

const pinFurther = (images) => change("pin_photos", { images }, "added further photos");

async function takeFurther(files) {
  const { photo } = state;
  const { images, faults } = await uploadAll(files);
  if (images.length && state.photo === photo) await pinFurther(images);
  if (faults.length) notify("fault", faults.join(" "));
}

function onChosen(input, take) {
  input.onchange = () => {
    const files = [...input.files];
    input.value = "";
    if (files.length) take(files);
  };
}

function offerFiles(event, files) {
  if (!files.length || !state.about) return;
  event.preventDefault();
  ($("add-further").offsetParent ? takeFurther : takeFiles)([...files]);
}

onChosen($("file"), takeFiles);
onChosen($("further-file"), takeFurther);
$("choose").onclick = $("add-photos").onclick = () => $("file").click();
$("add-further").onclick = () => $("further-file").click();
addEventListener("paste", (event) => offerFiles(event, event.clipboardData.files));
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  document.body.classList.remove("dragging");
  offerFiles(event, event.dataTransfer.files);
});

const thumbnails = new Map();
let listedPhotos = [];
let thumbnailQueue = Promise.resolve();

// Only those in sight, and one at a time, since each is a whole photo for the server to decode.
const inSight = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter(({ isIntersecting }) => isIntersecting)) {
    inSight.unobserve(target);
    thumbnailQueue = thumbnailQueue.then(async () => {
      if (!target.offsetParent) return;
      const { picture } = await act("thumbnail", { image: target.image }).catch(() => ({}));
      if (picture) thumbnails.set(target.image, (target.src = picture));
    });
  }
});

export async function showGallery() {
  listedPhotos = (await act("photos")).photos;
  drawGallery();
}

function drawGallery() {
  const found = listedPhotos.filter(({ name }) => name.toLowerCase().includes($("photo-search").value.trim().toLowerCase()));
  inSight.disconnect();
  fill($("gallery"), found.length ? found.map(tile) : h("p.empty", listedPhotos.length ? "No photo has that in its name." : "There are no photos yet."));
}

function tile(photo) {
  const { image, name, measurements, is_missing } = photo;
  const picture = h("img", { alt: "", image });
  if (thumbnails.has(image)) picture.src = thumbnails.get(image);
  else if (!is_missing) inSight.observe(picture);
  const onclick = async () => (await openPhoto(image)) && dispatchEvent(new Event("photo-picked"));
  return h("div.tile", { ariaCurrent: image === state.photo?.image ? "true" : null },
    h("button.picture", { onclick, disabled: is_missing, ariaLabel: `Open ${name}` },
      is_missing ? h("span.small", "The file has moved. Add it again to see its measurements.") : picture),
    h("div.caption",
      h("div", h("p.name", { title: name }, name), h("p.small", measurements ? plural(measurements, "measurement") : "Not measured")),
      !state.about.frozen && h("button.link", { onclick: () => askToForget(photo), ariaLabel: `Forget ${name}` }, "Forget")));
}

function askToForget({ image, name }) {
  const forget = async () => {
    $("dialog").close();
    notify("busy", `Forgetting ${name}…`);
    const { copies_left } = await act("forget", { image });
    if (state.photo?.image === image) set({ photo: null, sheet: null });
    thumbnails.delete(image);
    await showGallery();
    notify("news", `${name} is forgotten.`, copies_left.length > 0 && ` You saved ${copies_left.join(", ")} in the inbox yourself, so delete it there.`);
  };
  const what = "Its measurements, its known sizes, the examples made from it and the server's copies are removed for good. Your own file is not touched.";
  showDialog(`Forget ${name}?`, h("p.quiet", what), button("Forget it", forget, "button.danger"));
}

$("photo-search").oninput = drawGallery;
