// The photo, the picture of what was measured, and the marks drawn over them, in the working copy's pixels.

import { loadInto } from "./api.js";
import { $ } from "./dom.js";

const LEAST_DRAG_PX = 8;
const marks = $("marks");
let size = [1, 1];
let state = {};
let shownPicture = null;

export function setSize([width, height]) {
  size = [width, height];
  marks.setAttribute("viewBox", `0 0 ${width} ${height}`);
  $("stage").style.setProperty("--aspect", width / height);
}

/** Change any of: mode ("ask", "box" or "line"), box, line, pinned, and candidates (boxes, each with its `pick`). */
export function mark(changes) {
  state = { ...state, ...changes };
  const { mode, box, line, pinned, candidates } = state;
  $("stage").dataset.mode = mode;
  marks.replaceChildren(
    ...(pinned && !line ? ruler(pinned) : []),
    ...(line ? ruler(line) : []),
    ...(box ? [outline(box, "box")] : []),
    // The smallest last, so that it can be picked inside a bigger one.
    ...(candidates ?? []).toSorted((a, b) => area(b.bbox) - area(a.bbox)).map(({ bbox, pick }) =>
      Object.assign(outline(bbox, "candidate"), { onclick: pick })),
  );
}

export const drawn = () => state;

/** Lay a result's picture over the photo, or with no address take it away. */
export async function showPicture(address) {
  shownPicture = address;
  const isWanted = () => shownPicture === address;
  if (address) await loadInto($("picture"), `/pictures/${address.split("/").pop()}`, isWanted);
  if (!isWanted()) return;
  $("overlay").checked = true;
  $("picture").hidden = $("overlay-switch").hidden = !address;
}

$("overlay").onchange = () => ($("picture").hidden = !$("overlay").checked);

marks.onpointerdown = (down) => {
  if (state.mode === "ask" || down.button) return;
  const start = pixel(down);
  let hasMoved = false;
  const follow = (move) => {
    hasMoved ||= Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) > LEAST_DRAG_PX;
    if (!hasMoved) return;
    const end = pixel(move);
    const corner = (choose) => start.map((value, axis) => choose(value, end[axis]));
    mark(state.mode === "line" ? { line: [start, end] } : { box: [...corner(Math.min), ...corner(Math.max)] });
  };
  const drag = new AbortController();
  const finish = () => {
    drag.abort();
    if (hasMoved) dispatchEvent(new Event("drawn"));
  };
  addEventListener("pointermove", follow, { signal: drag.signal });
  for (const type of ["pointerup", "pointercancel"]) addEventListener(type, finish, { signal: drag.signal });
};

function pixel({ clientX, clientY }) {
  const { left, top, width, height } = marks.getBoundingClientRect();
  const shares = [(clientX - left) / width, (clientY - top) / height];
  return shares.map((share, axis) => Math.min(Math.max(share, 0), 1) * size[axis]);
}

const area = ([left, top, right, bottom]) => (right - left) * (bottom - top);

function shape(tag, attributes) {
  const element = document.createElementNS(marks.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function outline([x, y, right, bottom], kind) {
  return shape("rect", { class: kind, x, y, width: right - x, height: bottom - y });
}

function ruler([a, b]) {
  const paths = { span: `M${a}L${b}`, ends: `M${a}h0M${b}h0` };
  return ["halo", "ruler"].flatMap((layer) =>
    Object.entries(paths).map(([part, d]) => shape("path", { class: `${layer} ${part}`, d })));
}
