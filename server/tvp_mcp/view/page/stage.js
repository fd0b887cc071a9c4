// The photo on the screen: its zoom, the marks and handles over it, and the magnifier.

import { $, fill, h, svg } from "./dom.js";
import { colourOf, drawing, referenceItem } from "./marks.js";
import { apart, handlesIn } from "./places.js";
import { chosen, shown, state, watch } from "./state.js";

const MOST_ZOOM = 8;
const LOUPE_PX = 116;
const LOUPE_ZOOM = 4;
const lens = { zoom: 1, centre: [0.5, 0.5], scale: 1, origin: [0, 0], size: [1, 1] };

export const screenScale = () => lens.scale;
export const toScreen = (point) => point.map((value, axis) => lens.origin[axis] + value * lens.scale);
export const withinPhoto = (point) => point.map((value, axis) => Math.min(Math.max(value, 0), state.photo.size[axis]));

/** The working pixel under a pointer, which may be off the photo. */
export function underPointer({ clientX, clientY }) {
  const { left, top } = $("stage").getBoundingClientRect();
  return [clientX - left, clientY - top].map((value, axis) => (value - lens.origin[axis]) / lens.scale);
}

export const middleOfView = () => lens.centre.map((share, axis) => share * state.photo.size[axis]);

export function resetZoom() {
  Object.assign(lens, { zoom: 1, centre: [0.5, 0.5] });
}

/** `fixed` stays where it is on the screen. */
export function zoomBy(factor, fixed = middleOfView()) {
  const zoom = Math.min(Math.max(lens.zoom * factor, 1), MOST_ZOOM);
  lens.centre = middleOfView().map((value, axis) => (fixed[axis] + ((value - fixed[axis]) * lens.zoom) / zoom) / state.photo.size[axis]);
  lens.zoom = zoom;
  drawStage();
}

export function panBy(shift) {
  lens.centre = lens.centre.map((share, axis) => share - shift[axis] / lens.scale / state.photo.size[axis]);
  drawStage();
}

export function keepInView(point) {
  panBy(toScreen(point).map((value, axis) => Math.min(Math.max(value, 20), lens.size[axis] - 20) - value));
}

/** The draft's points, then those of what is selected. Each is {at, isCorner, index, item}, and a draft's has no item. */
export function handles() {
  const item = state.selected === "known" ? referenceItem() : chosen() && shown(chosen());
  const drafted = state.draft?.points.map((at, index) => ({ at, index, isCorner: state.draft.shape === "box" })) ?? [];
  return [...drafted, ...(item ? handlesIn(item.arguments, state.photo.size).map((handle, index) => ({ ...handle, index, item })) : [])];
}

function drawStage() {
  if (!state.photo || !state.sheet || !$("stage").clientWidth) return;
  const { size } = state.photo;
  lens.size = [$("stage").clientWidth, $("stage").clientHeight];
  lens.scale = lens.zoom * Math.min(lens.size[0] / size[0], lens.size[1] / size[1]);
  lens.centre = lens.centre.map((share, axis) => {
    const least = Math.min(lens.size[axis] / 2 / lens.scale / size[axis], 0.5);
    return Math.min(Math.max(share, least), 1 - least);
  });
  lens.origin = lens.centre.map((share, axis) => lens.size[axis] / 2 - share * size[axis] * lens.scale);
  Object.assign($("photo").style, {
    left: `${lens.origin[0]}px`, top: `${lens.origin[1]}px`, width: `${size[0] * lens.scale}px`, height: `${size[1] * lens.scale}px`,
  });
  $("zoom-out").hidden = lens.zoom === 1;
  fill($("marks"), drawing(toScreen, lens.size), candidates());
  drawHandles();
}

function candidates() {
  const boxes = chosen()?.fault?.candidates ?? [];
  const area = ([left, top, right, bottom]) => (right - left) * (bottom - top);
  // The smallest last, so that it can be picked inside a bigger one.
  return boxes.toSorted((a, b) => area(b) - area(a)).map((box) => {
    const [[x, y], [right, bottom]] = [toScreen(box.slice(0, 2)), toScreen(box.slice(2))];
    const index = boxes.indexOf(box);
    return svg("g", { class: "candidate", "data-candidate": index },
      svg("rect", { x, y, width: right - x, height: bottom - y, rx: 4 }), svg("text", { x: x + 6, y: y + 17 }, String(index + 1)));
  });
}

/** A survey has many points that only help to place the ends of what was measured. */
function isAside({ at, item }) {
  const ends = item?.arguments.known?.survey && item.strokes.flatMap(({ points }) => points);
  return Boolean(ends) && ends.every((end) => apart(end, at) > 0.01 * state.photo.size[0]);
}

/** The same elements are kept, so that one that has the focus keeps it as it moves. */
function drawHandles() {
  const [all, elements] = [handles(), $("handles").children];
  while (elements.length > all.length) $("handles").lastChild.remove();
  while (elements.length < all.length) $("handles").append(h("button"));
  all.forEach(({ at, isCorner, index, item }, number) => {
    const [x, y] = toScreen(at);
    Object.assign(elements[number], {
      className: isCorner ? "handle corner" : isAside(all[number]) ? "handle aside" : "handle",
      ariaLabel: `${isCorner ? "Corner" : "Point"} ${index + 1}${item ? ` of ${item.name}` : ""}`,
    });
    elements[number].style.translate = `${x}px ${y}px`;
    elements[number].style.setProperty("--colour", item ? colourOf(item.id) : "#fff");
  });
}

/** Beside the point and never under the finger. With no point, it is put away. */
export function magnify(point, isSnapped) {
  const loupe = $("loupe");
  loupe.hidden = !point;
  if (!point) return;
  const [x, y] = toScreen(point);
  const isAbove = y > LOUPE_PX + 36;
  const aside = x > lens.size[0] / 2 ? -LOUPE_PX - 36 : 36;
  const left = Math.min(Math.max(x + (isAbove ? -LOUPE_PX / 2 : aside), 0), lens.size[0] - LOUPE_PX);
  loupe.style.translate = `${left}px ${Math.max(isAbove ? y - LOUPE_PX - 36 : y - LOUPE_PX, 0)}px`;
  loupe.classList.toggle("snapped", Boolean(isSnapped));
  loupe.width = loupe.height = LOUPE_PX * devicePixelRatio;
  const [pen, scale, { size }] = [loupe.getContext("2d"), lens.scale * LOUPE_ZOOM, state.photo];
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, loupe.width / 2, loupe.height / 2);
  pen.drawImage($("photo"), -point[0] * scale, -point[1] * scale, size[0] * scale, size[1] * scale);
  const cross = new Path2D("M-22 0h17M22 0h-17M0-22v17M0 22v-17");
  for (const [strokeStyle, lineWidth] of [["#000a", 3], ["#fff", 1]]) Object.assign(pen, { strokeStyle, lineWidth }).stroke(cross);
}

export function showCursor(point) {
  $("stage").classList.toggle("aiming", Boolean(point));
  if (point) toScreen(point).forEach((value, axis) => $("stage").style.setProperty(`--${"xy"[axis]}`, `${value}px`));
}

watch(drawStage);
new ResizeObserver(drawStage).observe($("stage"));
$("zoom-in").onclick = () => zoomBy(2);
$("zoom-out").onclick = () => zoomBy(0.5);
