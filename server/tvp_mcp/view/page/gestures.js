// Placing and moving points, by mouse, finger or keyboard.

import { $ } from "./dom.js";
import { pickCandidate } from "./list.js";
import { apart, moved, tidy } from "./places.js";
import { snapped } from "./snapping.js";
import { handles, keepInView, magnify, middleOfView, panBy, screenScale, showCursor, underPointer, withinPhoto, zoomBy } from "./stage.js";
import { change, chosen, isInChat, preview, set, state } from "./state.js";

/** On the screen. A finger that slides less than a stroke is only aiming its point. */
const STILL_PX = 4;
const STROKE_PX = { mouse: 12, pen: 20, touch: 40 };
const SAME_POINT_PX = 10;
const KEY_PAUSE_MS = 500;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const stage = $("stage");
const pointers = new Map();
/** What the one pointer that is down is doing: {move, end, cancel}. */
let gesture = null;

const onScreenApart = (a, b) => apart(a, b) * screenScale();
const redraft = (changes) => set({ draft: { ...state.draft, ...changes } });
const isUnfinished = ({ draft } = state) => Boolean(draft?.points.length && draft.points.length < draft.most);

/** Where a point would go, which the magnifier then shows. A box needs neither that nor snapping. */
function aimed(point, { altKey }, isForABox = state.draft?.shape === "box") {
  const at = withinPhoto(point);
  const pulled = !isForABox && !altKey && $("snap").ariaPressed === "true" && snapped(at, screenScale());
  magnify(isForABox ? null : pulled || at, pulled);
  return tidy(pulled || at);
}

function place(at) {
  const { points, most, least = most } = state.draft;
  const earlier = points.length < most ? points : [];
  const closes = earlier.length > 0 && [earlier[0], earlier.at(-1)].some((end) => onScreenApart(end, at) < SAME_POINT_PX);
  set({ live: null });
  if (closes) return earlier.length >= least ? finishDraft() : redraft({ next: null });
  redraft({ points: [...earlier, at], next: null });
  if (earlier.length + 1 === most) finishDraft();
}

export function finishDraft() {
  state.draft.onComplete(state.draft.points);
}

export function clearDraft() {
  set({ live: null, draft: state.draft && { ...state.draft, points: [], next: null } });
}

/** Show the line that the next point would make, and its figure if that finishes a measurement. */
function reachFor(at) {
  if (!isUnfinished()) return;
  redraft({ next: at });
  const { points, most, callFor } = state.draft;
  if (callFor && points.length + 1 === most && onScreenApart(points.at(-1), at) > SAME_POINT_PX) preview(0, ...callFor([...points, at]));
}

function placing(down) {
  const start = aimed(underPointer(down), down);
  const mayStroke = !isUnfinished() && state.draft.most > 1;
  const before = state.draft;
  let [at, isStroke] = [start, false];
  return {
    move(event) {
      at = aimed(underPointer(event), event);
      if (mayStroke && !isStroke && onScreenApart(start, at) > (STROKE_PX[down.pointerType] ?? STROKE_PX.mouse)) {
        isStroke = true;
        redraft({ points: [start] });
      }
      reachFor(at);
    },
    end: () => place(at),
    cancel: () => set({ draft: before, live: null }),
  };
}

/** Gives {to, keep}, which move a handle and then make that last. */
function mover({ index, item, isCorner }) {
  if (!item) return { to: (at) => redraft({ points: state.draft.points.with(index, at) }), keep() {} };
  let [args, where] = [item.arguments];
  return {
    to(at) {
      [args, where] = [moved(item.arguments, state.photo.size, index, at), at.map(Math.round)];
      // A box or a reference takes too long to follow the pointer, and is measured when it is let go.
      if (isCorner || item.id === "known") set({ live: { id: item.id, arguments: args, outcome: {} } });
      else preview(item.id, item.tool, args);
    },
    async keep() {
      const kept = args;
      const saving = item.id === "known"
        ? change("pin", { known: { reference: kept } }, "moved the reference")
        : change("correct", { id: item.id, arguments: kept }, `corrected a ${isCorner ? "box" : "point"} of ${JSON.stringify(item.name)}, to [${where}] in ${state.photo.size.join(" x ")} pixels`);
      await saving.finally(() => state.live?.arguments === kept && set({ live: null }));
    },
  };
}

function dragging(handle, down) {
  const [grabbed, { to, keep }] = [underPointer(down), mover(handle)];
  let hasMoved = false;
  if (!handle.isCorner) magnify(handle.at);
  return {
    move(event) {
      const now = underPointer(event);
      hasMoved ||= onScreenApart(grabbed, now) > STILL_PX;
      if (hasMoved) to(aimed(now.map((value, axis) => value + handle.at[axis] - grabbed[axis]), event, handle.isCorner));
    },
    end() {
      if (hasMoved) return keep();
      // A tap on a point starts or ends the next shape there, and one beside it is a point of its own.
      const at = onScreenApart(grabbed, handle.at) < SAME_POINT_PX ? tidy(handle.at) : aimed(grabbed, down);
      magnify(null);
      if (state.draft && (handle.item || isUnfinished()) && !handle.isCorner) place(at);
    },
    cancel: () => set({ live: null }),
  };
}

/** A tap on a label selects it, but a line may start under one. */
function selecting(id, down) {
  let stroke = null;
  return {
    move(event) {
      if (state.draft && onScreenApart(underPointer(down), underPointer(event)) > SAME_POINT_PX) stroke ??= placing(down);
      stroke?.move(event);
    },
    end: () => (stroke ? stroke.end() : set({ selected: Number(id) || id })),
    cancel: () => stroke?.cancel(),
  };
}

const panning = () => ({ move: (event, last) => panBy([event.clientX - last.clientX, event.clientY - last.clientY]), end() {}, cancel() {} });
const handleOf = (element) => handles()[[...$("handles").children].indexOf(element)];

function gestureFor(down) {
  const { id, candidate } = down.target.closest("[data-id], [data-candidate]")?.dataset ?? {};
  if (down.button === 1 || down.shiftKey) return panning();
  if (down.button) return null;
  if (candidate) return { move() {}, end: () => pickCandidate(chosen(), Number(candidate)), cancel() {} };
  const handle = handleOf(down.target);
  if (handle) return dragging(nearestHandle(down), down);
  if (id && !isUnfinished()) return selecting(id, down);
  const isOnPhoto = onScreenApart(underPointer(down), withinPhoto(underPointer(down))) < SAME_POINT_PX;
  return state.draft && isOnPhoto ? placing(down) : panning();
}

/** Handles are made big for fingers, so they overlap. */
function nearestHandle(down) {
  return handles().sort((a, b) => apart(a.at, underPointer(down)) - apart(b.at, underPointer(down)))[0];
}

function endGesture(how) {
  const ending = gesture;
  gesture = null;
  magnify(null);
  ending?.[how]();
}

stage.onpointerdown = (down) => {
  if (!state.sheet) return;
  showCursor(null);
  pointers.set(down.pointerId, down);
  if (pointers.size > 1) return endGesture("cancel");
  gesture = gestureFor(down);
  if (gesture) stage.setPointerCapture(down.pointerId);
  else pointers.clear();
};

stage.onpointermove = (event) => {
  const last = pointers.get(event.pointerId);
  if (!last) return isUnfinished() && reachFor(aimed(underPointer(event), event));
  pointers.set(event.pointerId, event);
  const other = [...pointers.values()].find(({ pointerId }) => pointerId !== event.pointerId);
  if (!other) return gesture?.move(event, last);
  const spread = ({ clientX, clientY }) => Math.hypot(clientX - other.clientX, clientY - other.clientY) || 1;
  zoomBy(spread(event) / spread(last), underPointer({ clientX: (event.clientX + other.clientX) / 2, clientY: (event.clientY + other.clientY) / 2 }));
  panBy([(event.clientX - last.clientX) / 2, (event.clientY - last.clientY) / 2]);
};

stage.onpointerup = stage.onpointercancel = (event) => {
  pointers.delete(event.pointerId);
  endGesture(event.type === "pointerup" ? "end" : "cancel");
};

stage.onpointerleave = () => gesture || magnify(null);

stage.addEventListener("wheel", (event) => {
  if (isInChat && !event.ctrlKey) return; // The wheel scrolls the chat.
  event.preventDefault();
  zoomBy(Math.exp(-event.deltaY / (event.ctrlKey ? 100 : 400)), underPointer(event));
}, { passive: false });

$("snap").onclick = () => ($("snap").ariaPressed = $("snap").ariaPressed !== "true");

let cursor = null;
let nudgeTimer;

stage.onkeydown = (event) => {
  const handle = handleOf(event.target);
  if (ARROWS[event.key]) {
    event.preventDefault();
    const from = handle?.at ?? cursor ?? middleOfView();
    const at = tidy(withinPhoto(from.map((value, axis) => value + (ARROWS[event.key][axis] * (event.shiftKey ? 20 : 1)) / screenScale())));
    keepInView(at);
    if (handle) nudge(handle, at);
    else reachFor((cursor = at));
    showCursor(handle ? null : at);
    magnify(at);
  } else if (["Enter", " "].includes(event.key) && !handle && state.draft) {
    event.preventDefault();
    showCursor((cursor ??= middleOfView()));
    place(cursor);
  } else if (["+", "=", "-"].includes(event.key) && !event.ctrlKey && !event.metaKey) {
    zoomBy(event.key === "-" ? 0.5 : 2, handle?.at ?? cursor ?? undefined);
    showCursor(handle ? null : cursor);
  }
};

function nudge(handle, at) {
  const { to, keep } = mover(handle);
  to(at);
  clearTimeout(nudgeTimer);
  nudgeTimer = setTimeout(keep, KEY_PAUSE_MS);
}

stage.addEventListener("focusout", () => {
  cursor = null;
  showCursor(null);
  if (!gesture) magnify(null);
});

addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || $("dialog").open || state.view !== "measure") return;
  if (gesture) return endGesture("cancel");
  if (!state.draft?.points.length) set({ selected: null });
  magnify(null);
  clearDraft();
});
