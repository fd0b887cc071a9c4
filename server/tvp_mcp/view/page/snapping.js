// Pulling a point onto an earlier point, a corner of the photo or a straight edge.

import { apart, outlineOf } from "./places.js";
import { state } from "./state.js";

/** On the screen, so zooming in makes it finer. */
const CORNER_REACH_PX = 8;
const EDGE_REACH_PX = 5;

const nearestTo = (at, points, reach) =>
  points.filter((point) => apart(point, at) < reach).sort((a, b) => apart(a, at) - apart(b, at))[0];

function footOn([start, end], at) {
  const along = [end[0] - start[0], end[1] - start[1]];
  const share = ((at[0] - start[0]) * along[0] + (at[1] - start[1]) * along[1]) / apart(start, end) ** 2;
  return start.map((value, axis) => value + Math.min(Math.max(share, 0), 1) * along[axis]);
}

/** `scale` is the screen's pixels for each of the photo's. Gives nothing if there is nothing near. */
export function snapped(at, scale) {
  const { corners = [], edges = [], size } = state.photo;
  const others = state.sheet.measurements.filter(({ id }) => id !== state.live?.id);
  return nearestTo(at, others.flatMap((each) => outlineOf(each, size) ?? []), CORNER_REACH_PX / scale)
    ?? nearestTo(at, corners, CORNER_REACH_PX / scale)
    ?? nearestTo(at, edges.map((edge) => footOn(edge, at)), EDGE_REACH_PX / scale);
}
