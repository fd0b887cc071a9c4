// The points and boxes within a call's arguments, whatever the tool, and moving them.

/** The keys under which two or four numbers are a point or a box. A program's `objects` may have any. */
const PLACE_KEYS = /^(pixel|bbox|floor_contacts|top_corners|points|corners|wall|a|b|c|outline|between)$/;
const BOX_CORNERS = [[0, 1], [2, 1], [2, 3], [0, 3]];

export const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const boxOf = ([a, b]) => [Math.min(a[0], b[0]), Math.min(a[1], b[1]), Math.max(a[0], b[0]), Math.max(a[1], b[1])];
export const cornersOf = (box) => BOX_CORNERS.map(([x, y]) => [box[x], box[y]]);
export const tidy = (point) => point.map((value) => Math.round(value * 100) / 100);

/** The arrays themselves, so that they can be changed in place. */
function placesIn(value, isPlace = false, name = "") {
  if (typeof value !== "object" || !value) return [];
  if (!Array.isArray(value)) return Object.entries(value).flatMap(([key, each]) => placesIn(each, name === "objects" || PLACE_KEYS.test(key), key));
  if (!value.every(Number.isFinite)) return value.flatMap((each) => placesIn(each, isPlace));
  return isPlace && [2, 4].includes(value.length) ? [value] : [];
}

/** Working pixels for each of the arguments' own, which a model may have given for the full-size photo. */
export const zoomOf = (args, size) => size[0] / (args.image_size ?? size)[0];

export function boxesIn(args, size) {
  return placesIn(args).filter(({ length }) => length === 4).map((box) => box.map((value) => value * zoomOf(args, size)));
}

/** One for each place where any points are, so that a wall's end moves for all the points on that wall. */
export function handlesIn(args, size) {
  const handles = new Map();
  for (const place of placesIn(args)) {
    for (const [x, y] of place.length === 4 ? BOX_CORNERS : [[0, 1]]) {
      const key = [place.length, place[x], place[y]].join();
      const at = [place[x], place[y]].map((value) => value * zoomOf(args, size));
      if (!handles.has(key)) handles.set(key, { at, isCorner: place.length === 4, cells: [] });
      handles.get(key).cells.push([place, x, y]);
    }
  }
  return [...handles.values()];
}

export function moved(args, size, index, to) {
  const copy = structuredClone(args);
  for (const [place, x, y] of handlesIn(copy, size)[index].cells) {
    [place[x], place[y]] = tidy(to.map((value) => value / zoomOf(args, size)));
    if (place.length === 4) place.splice(0, 4, ...boxOf([place.slice(0, 2), place.slice(2)]));
  }
  return copy;
}

/** The points of a tape, an area or an angle in order, unless any of them is an object. */
export function outlineOf({ tool, arguments: args }, size) {
  const places = { distance: [args.a, args.b], angle: [args.a, args.b, args.c].filter(Boolean), area: args.outline }[tool];
  const pixels = Array.isArray(places) && places.map((place) => (place?.length === 2 && Array.isArray(place) ? place : place?.pixel));
  return pixels && pixels.every(Array.isArray) ? pixels.map((pixel) => pixel.map((value) => value * zoomOf(args, size))) : null;
}
