// What the person is about to measure: the mode, what it needs marked on the photo, and what it needs typed.

import { $, check, notify, onEnter } from "./dom.js";
import { clearDraft, finishDraft } from "./gestures.js";
import { boxOf } from "./places.js";
import { act, change, chosen, host, set, state, watch } from "./state.js";

const settings = { mode: "tape", evidence: "length", surface: "surface", wall: null, pinnedFrom: null };
const SHAPES = {
  tape: { shape: "line", most: 2, callFor: ([a, b]) => ["distance", { a: spotAt(a), b: spotAt(b) }] },
  area: { shape: "polygon", least: 3, most: 100, finish: "Finish", callFor: (points) => ["area", { outline: points.map(spotAt) }] },
  angle: {
    shape: "line", least: 2, most: 3, finish: "Slope",
    callFor: ([a, b, c]) => ["angle", { a: spotAt(a), b: spotAt(b), ...(c && { c: spotAt(c) }) }],
  },
  object: { shape: "box", most: 2, field: "label" },
  ask: { shape: "box", most: 2, field: "question" },
  length: { shape: "line", most: 2, field: "length" },
  rectangle: { shape: "polygon", most: 4, namesItsSides: () => !$("rectangle").value },
  coin: { shape: "box", most: 2 },
};
/** By how many points have been placed. The last one stands for any more. */
const HINTS = {
  tape: ["Drag from one end to the other, or mark each end.", "Now mark the other end."],
  area: ["Mark the corners of a flat shape, in order.", "Mark the next corner.", "Mark the next corner.", "Mark more corners, or finish."],
  angle: ["Mark one end, the corner, then the other end.", "Now mark the corner.", "Mark the other end, or take this line's slope."],
  object: ["Name it, or drag a box round it.", "Mark the box's opposite corner.", "It measures what is in the box."],
  ask: ["To say which thing you mean, drag a box round it.", "Mark the box's opposite corner.", "The question is about what is in the box."],
  length: ["Drag along something long whose length you know.", "Now mark the other end.", "Type its length, with a unit."],
  rectangle: ["Mark its four corners in order, or let a sheet be found.", "Mark the next corner.", "Mark the next corner.", "Mark the last corner.", "Say which rectangle it is, and pin it."],
  coin: ["Drag a box round the coin, or let it be found.", "Mark the box's opposite corner.", "Say which coin it is, and pin it."],
  further: ["Up to four more, each a step to the side, make every size surer."],
  wall: ["First mark two points where the wall meets the floor.", "Mark a second point along the foot of the wall."],
  try: [""],
};
const ON_THE_PLANE = "Mark points on the surface that the reference lies on.";

const task = () => (settings.mode === "scale" ? settings.evidence : settings.mode);
const drafted = () => (state.draft?.points.length === state.draft?.most ? state.draft?.points : null);

export function spotAt(pixel) {
  return { pixel, on: settings.surface, ...(settings.surface === "wall" && { wall: settings.wall }) };
}

/** Start collecting points, after the foot of the wall if they are to be on one. */
export function collect(wanted, areOnASurface) {
  Object.assign(settings, { collecting: wanted, areOnASurface });
  if (areOnASurface && settings.surface === "wall" && !settings.wall) {
    const onComplete = (wall) => {
      settings.wall = wall;
      collect(wanted, true);
    };
    return set({ live: null, draft: { shape: "line", most: 2, points: [], hints: HINTS.wall, onComplete } });
  }
  set({ live: null, draft: wanted && { points: [], ...wanted } });
}

export function setMode(mode, changes = {}) {
  const box = state.draft?.shape === "box" && drafted();
  Object.assign(settings, { mode }, changes);
  const wanted = SHAPES[task()];
  const onComplete = (points) => {
    if (wanted.callFor) return measureShape(wanted.callFor(points));
    // On a phone the keyboard would cover the photo.
    if (wanted.field && matchMedia("(pointer: fine)").matches) setTimeout(() => $(wanted.field).focus({ preventScroll: true }));
  };
  const points = box && wanted?.shape === "box" ? box : [];
  set({ notes: [] });
  if (mode === "try") settings.resume();
  else collect(wanted && { ...wanted, points, hints: HINTS[task()], onComplete }, Boolean(wanted?.callFor));
  $("panel").scrollTop = 0;
}

/** A tool's points may each be on another surface, so those that are marked stay. */
function changeSurface(changes) {
  if (settings.mode !== "try") return setMode(settings.mode, changes);
  Object.assign(settings, changes);
  collect(settings.collecting, settings.areOnASurface);
}

/** Nothing that was typed or chosen for one photo applies to the next. */
export function resetControls() {
  for (const input of $("controls").querySelectorAll("input:not([type])")) input.value = "";
  $("on-floor").checked = false;
  set({ draft: null });
  setMode("tape", { evidence: "length", surface: "surface", wall: null, pinnedFrom: null });
}

async function measureShape([tool, args]) {
  const { shape, points } = state.draft;
  const note = { shape, points, text: "…" };
  clearDraft();
  set({ notes: [...state.notes, note] });
  await change("add", { tool, arguments: args }, "measured something").finally(() => set({ notes: state.notes.filter((each) => each !== note) }));
}

/** A box that has been used belongs to its measurement. It is used again only for the same words. */
function boxFor(isTheSame, boxOfIt) {
  const points = drafted();
  if (points) return boxOf(points);
  return chosen() && isTheSame(chosen()) ? boxOfIt(chosen()) : null;
}

function required(id, complaint) {
  const text = $(id).value.trim();
  if (!text) throw new Error(complaint);
  return text;
}

export async function measureObject(label, bbox) {
  await change("add", { tool: "measure", arguments: { label, ...(bbox && { bbox }) } }, "measured an object");
  clearDraft();
}

function measureNamed() {
  const label = $("label").value.trim() || (drafted() ? "object" : required("label", "Name the object, or drag a box round it."));
  const isTheSame = ({ tool, arguments: args }) => tool === "measure" && args.label === label && String(args.image_size) === String(state.photo.size);
  return measureObject(label, boxFor(isTheSame, (each) => each.arguments.bbox));
}

export async function askAbout(question, box) {
  if (host.say && !state.about.model) {
    const { text } = await act("word_question", { photo: state.photo.photo, question, box });
    if (await host.say(text)) {
      $("question").value = "";
      notify("news", "Asked in the chat. The answer will show here too.");
      return clearDraft();
    }
  }
  await change("ask", { question, box }, "asked a question");
  clearDraft();
}

function askTyped() {
  const question = required("question", "Type a question first.");
  return askAbout(question, boxFor(({ asked }) => asked?.question === question, ({ asked }) => asked.box));
}

export const typedLength = async (text) => (await act("typed", { text, is_length: true })).value;

/** The reference is a promise, so that it takes its turn before anything that is asked for next. */
async function pinReference(reference) {
  const pinnedFrom = task();
  await change("pin", reference.then((found) => ({ known: { reference: found } })), "pinned a known size");
  settings.pinnedFrom = pinnedFrom;
  moveOnFromPinning();
}

/** Until it has been accepted, its marks and what was typed stay, to be put right. */
function moveOnFromPinning() {
  const { pinnedFrom } = settings;
  if (!pinnedFrom || !state.sheet || state.sheet.pinning || state.sheet.refused) return;
  settings.pinnedFrom = null;
  if (!state.sheet.known.reference) return;
  for (const id of ["length", "first-side", "second-side", "diameter"]) $(id).value = "";
  if (task() === pinnedFrom) setMode("tape", state.sheet.known.has_plane ? { surface: "reference" } : {});
}

async function knownLength() {
  const [points, on] = [drafted(), $("on-floor").checked ? "floor" : "surface"];
  if (!points) throw new Error("Drag a line along that length on the photo first.");
  return { points, on, length_m: await typedLength($("length").value) };
}

async function knownRectangle() {
  const [label, corners] = [$("rectangle").value, drafted()];
  if (!corners && (!label || state.draft.points.length)) throw new Error("Mark all four of its corners on the photo first.");
  if (label) return { label, ...(corners && { corners }) };
  return { corners, size_m: await Promise.all(["first-side", "second-side"].map((id) => typedLength($(id).value))) };
}

async function knownCoin() {
  const [label, points] = [$("coin").value, drafted()];
  return { label: label || "coin", ...(points && { bbox: boxOf(points) }), ...(!label && { diameter_m: await typedLength($("diameter").value) }) };
}

function drawControls() {
  if (!state.sheet) return;
  const hasPlane = state.sheet.known.has_plane;
  if (!hasPlane && settings.surface === "reference") settings.surface = "surface";
  for (const [group, value] of [["modes", settings.mode], ["evidence", settings.evidence], ["surfaces", settings.surface]]) check(group, value);
  for (const part of $("controls").querySelectorAll("[data-for]")) part.hidden = !part.dataset.for.split(" ").includes(task());
  $("surfaces").hidden ||= task() === "try" && !$("try-form").querySelector(".place, .point");
  $("on-reference").hidden = !hasPlane;
  $("first-side").hidden = $("second-side").hidden = Boolean($("rectangle").value);
  $("diameter").hidden = Boolean($("coin").value);
  const { points = [], hints = HINTS[task()], least, finish } = state.draft ?? {};
  const isFlat = !points.length && settings.surface === "reference" && SHAPES[task()]?.callFor;
  const hint = isFlat ? ON_THE_PLANE : hints[Math.min(points.length, hints.length - 1)];
  if ($("hint").textContent !== hint) $("hint").textContent = hint;
  Object.assign($("finish"), { hidden: !(points.length >= least), textContent: finish ?? "" });
  for (const mark of $("try-form").querySelectorAll(".marker")) mark.ariaPressed = mark === settings.collecting?.button;
  $("clear").hidden = !points.length;
  $("new-wall").hidden = $("surfaces").hidden || settings.surface !== "wall" || !settings.wall || points.length > 0;
}

function onPress(id, fields, work) {
  const run = async () => work();
  $(id).onclick = run;
  for (const field of fields) onEnter($(field), run);
}

watch(moveOnFromPinning);
watch(drawControls);
$("modes").onchange = ({ target }) => setMode(target.value);
$("evidence").onchange = ({ target }) => setMode("scale", { evidence: target.value });
$("surfaces").onchange = ({ target }) => changeSurface({ surface: target.value });
$("new-wall").onclick = () => changeSurface({ wall: null });
$("rectangle").onchange = $("coin").onchange = () => set({});
$("finish").onclick = () => finishDraft();
$("clear").onclick = () => clearDraft();
onPress("measure-object", ["label"], measureNamed);
onPress("ask", ["question"], askTyped);
onPress("pin-length", ["length"], () => pinReference(knownLength()));
onPress("pin-rectangle", ["first-side", "second-side"], () => pinReference(knownRectangle()));
onPress("pin-coin", ["diameter"], () => pinReference(knownCoin()));
