// Drawing the measurements. Shapes are laid out in the pixels of the screen, so labels are legible at any size, and
// are styled by attributes, so that the saved picture is this same drawing.

import { svg } from "./dom.js";
import { apart, boxOf, boxesIn, cornersOf, outlineOf, zoomOf } from "./places.js";
import { shown, state } from "./state.js";

const COLOURS = ["#ffd84d", "#5ee6c8", "#7cc4ff", "#ffab66", "#cbb0ff", "#b5ec6b"];
const KNOWN_COLOUR = "#ff8ab8";
export const FONT = "Inter, system-ui, sans-serif";
const LABEL_INK = "#14191b";
const LABEL_HEIGHT = 22;
const LONGEST_NAME = 22;
/** On a smaller photo, names would hide what they name. The colours still match the list. */
const LEAST_WIDTH_FOR_NAMES = 560;
const NUMBERED = /^(Length|Area|Angle|Fit|Result) \d+$/;
const textRuler = document.createElement("canvas").getContext("2d");

export const colourOf = (id) => (id === "known" ? KNOWN_COLOUR : COLOURS[(id + COLOURS.length - 1) % COLOURS.length]);
export const shortened = (text, most) => ([...text].length > most ? `${[...text].slice(0, most - 1).join("").trim()}…` : text);

const middleOf = (points) => [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);

/** The reference as if it were a measurement, so that it is drawn and dragged like one. */
export function referenceItem() {
  const { reference } = state.sheet.known;
  return reference && shown({ id: "known", name: "the reference", arguments: reference });
}

/** `toScreen` takes a working pixel into a drawing of `size`. One to be saved has nothing that is selected or unfinished. */
export function drawing(toScreen, size, isSaved = false) {
  const [lines, labels, dots] = [[], [], []];
  const pen = (colour, id) => {
    const isChosen = !isSaved && id === state.selected;
    return {
      isChosen,
      isSpelledOut: isChosen || size[0] >= LEAST_WIDTH_FOR_NAMES,
      line(points, style = {}) {
        lines.push(stroke(points.map(toScreen), colour, { width: isChosen ? 2.5 : 2, ...style }));
      },
      dots(points) {
        for (const [cx, cy] of points.map(toScreen)) {
          dots.push({ at: [cx, cy], shape: svg("circle", { cx, cy, r: 3.5, fill: colour, stroke: LABEL_INK }) });
        }
      },
      label(points, text, isBeside = false) {
        labels[isChosen ? "unshift" : "push"]({ points: points.map(toScreen), text, colour, id, isChosen, isBeside });
      },
    };
  };
  const reference = referenceItem();
  if (reference) drawReference(pen(KNOWN_COLOUR, "known"), reference.arguments);
  for (const measurement of state.sheet.measurements.map(shown)) {
    if (!isSaved || measurement.figures.length) drawMeasurement(pen(colourOf(measurement.id), measurement.id), measurement);
  }
  if (!isSaved) {
    for (const note of [...state.notes, state.draft].filter((each) => each?.points.length)) drawDraft(pen("#ffffff"), note);
  }
  return [...lines, ...dots.map(({ shape }) => shape), ...placed(labels, dots.map(({ at }) => at), size)];
}

function drawReference(pen, reference) {
  const points = reference.points ?? reference.corners ?? (reference.bbox && cornersOf(reference.bbox));
  if (!points) return;
  pen.line(points, { isClosed: points.length > 2, isDashed: true });
  if (!reference.bbox) pen.dots(points);
  const words = state.sheet.known.words.reference[state.units];
  pen.label(points, shortened(pen.isSpelledOut ? words : words.split(": ").at(-1), 40), points.length > 2);
}

function drawMeasurement(pen, measurement) {
  const { tool, name, figures, strokes, arguments: args, asked, fault, working } = measurement;
  const { size } = state.photo;
  const [outline, boxes] = [outlineOf(measurement, size), boxesIn(args, size)];
  if (pen.isChosen || !strokes.length) {
    for (const box of boxes) pen.line(cornersOf(box), { isClosed: true, isDashed: true, width: 1 });
    const wall = (args.a ?? args.outline?.[0])?.wall;
    if (wall) pen.line(wall.map((end) => end.map((value) => value * zoomOf(args, size))), { isDashed: true, width: 1 });
  }
  const isStale = working && state.live?.id !== measurement.id;
  const words = (figure) => (isStale ? "…" : shortened(figure[state.units].text, 28));
  const named = (text) => (!pen.isSpelledOut || asked?.question === name || NUMBERED.test(name) ? text : `${shortened(name, LONGEST_NAME)} · ${text}`);
  const headline = figures.length ? named(words(figures[0])) : fault ? "?" : "…";
  if (outline) {
    pen.line(outline, { isClosed: tool === "area", isFilled: tool === "area" });
    pen.dots(outline);
    return pen.label(tool === "angle" && outline.length > 2 ? [outline[1]] : outline, headline);
  }
  for (const { points, kind } of strokes.filter(({ kind }) => pen.isChosen || kind !== "hidden")) {
    pen.line(points, { isClosed: kind === "face", isFilled: kind === "face", ...(kind === "hidden" && { isDashed: true, width: 1 }) });
    if (kind === "span") pen.dots(points);
  }
  const sides = tool === "measure" ? strokes.filter(({ side }) => side) : [];
  for (const { points, side } of sides) {
    const figure = figures.find(({ key }) => key === side);
    if (figure) pen.label(points, `${figure.name[0]} ${words(figure)}`);
  }
  const anchor = strokes.find(({ kind }) => kind === "span" || kind === "face")?.points ?? strokes.flatMap(({ points }) => points);
  const points = anchor.length ? anchor : boxes.flatMap(cornersOf);
  if (points.length && !sides.length) pen.label(points, headline);
}

function drawDraft(pen, { shape, points, next, text, namesItsSides }) {
  const all = next ? [...points, next] : points;
  if (shape === "box" && all.length > 1) pen.line(cornersOf(boxOf(all)), { isClosed: true });
  else if (shape !== "dots") pen.line(all, { isClosed: shape === "polygon" && all.length > 2, isFilled: shape === "polygon" });
  pen.dots(points);
  if (namesItsSides?.()) ["First", "Second"].forEach((name, index) => points[index + 1] && pen.label(points.slice(index, index + 2), name));
  const figure = next && state.live?.id === 0 && state.live.outcome.figures?.[0];
  if (figure || text) pen.label(all, text ?? figure[state.units].text);
}

function stroke(points, colour, { width, isClosed, isDashed, isFilled }) {
  const d = `M${points.join("L")}${isClosed ? "Z" : ""}`;
  const shared = { d, fill: "none", "stroke-linecap": "round", "stroke-linejoin": "round", ...(isDashed && { "stroke-dasharray": "5 5" }) };
  return svg("g", {},
    svg("path", { ...shared, stroke: "#000", "stroke-opacity": 0.45, "stroke-width": width + 2 }),
    svg("path", { ...shared, stroke: colour, "stroke-width": width, ...(isFilled && { fill: colour, "fill-opacity": 0.2 }) }));
}

/** Each goes to the first spot near its shape where it hides no other label and no point. */
function placed(labels, points, size) {
  textRuler.font = `600 13px ${FONT}`;
  const taken = points.map(([x, y]) => [x - 10, y - 10, x + 10, y + 10]);
  return labels.flatMap((label) => {
    const half = [textRuler.measureText(label.text).width / 2 + 8, LABEL_HEIGHT / 2];
    const anchor = middleOf(label.points);
    const bounds = [0, 1].map((axis) => label.points.map((point) => point[axis]));
    if (bounds.some((values, axis) => Math.max(...values) < 0 || Math.min(...values) > size[axis])) return [];
    const rectangles = spotsFor(label, anchor, half).map((spot) => {
      const [x, y] = spot.map((value, axis) => Math.min(Math.max(value, half[axis] + 3), size[axis] - half[axis] - 3));
      return [x - half[0], y - half[1], x + half[0], y + half[1]];
    });
    const shared = (a, b, axis) => Math.max(Math.min(a[axis + 2], b[axis + 2]) - Math.max(a[axis], b[axis]), 0);
    const clashes = rectangles.map((a) => taken.reduce((area, b) => area + shared(a, b, 0) * shared(a, b, 1), 0));
    const best = rectangles[clashes.indexOf(Math.min(...clashes))];
    taken.push(best);
    return [pill(label, best, anchor)];
  }).reverse();
}

function spotsFor({ points, isBeside }, [x, y], [halfWidth]) {
  const step = LABEL_HEIGHT + 3;
  const along = points.length === 2 ? [0.33, 0.67].map((share) => points[0].map((at, axis) => at + share * (points[1][axis] - at))) : [];
  const round = [1, 2, 3].flatMap((far) => [[0, -far * step], [0, far * step], [halfWidth + far * 14, 0], [-halfWidth - far * 14, 0],
    ...[-1, 1].flatMap((down) => [[halfWidth + 14, down * far * step], [-halfWidth - 14, down * far * step]])]);
  const first = isBeside ? [x, Math.max(...points.map((point) => point[1])) + step] : [x, y];
  return [first, ...along, ...round.map(([right, down]) => [x + right, y + down])];
}

function pill({ text, colour, id, isChosen, isBeside, points }, [left, top, right, bottom], anchor) {
  const centre = [(left + right) / 2, (top + bottom) / 2];
  const isOnItsLine = points.length === 2 && apart(points[0], centre) + apart(centre, points[1]) < apart(...points) + 1;
  const isAway = !isBeside && !isOnItsLine && apart(centre, anchor) > LABEL_HEIGHT * 1.5;
  return svg("g", { class: "label", ...(id && { "data-id": id }) },
    isAway && svg("path", { d: `M${anchor}L${centre}`, stroke: colour, "stroke-width": 1, "pointer-events": "none" }),
    svg("rect", { x: left, y: top, width: right - left, height: bottom - top, rx: 7, fill: colour,
      stroke: isChosen ? "#fff" : "#0007", "stroke-width": isChosen ? 2 : 1 }),
    svg("text", { x: centre[0], y: centre[1] + 4.5, fill: LABEL_INK, "text-anchor": "middle", "font-family": FONT, "font-size": 13, "font-weight": 600 }, text));
}
