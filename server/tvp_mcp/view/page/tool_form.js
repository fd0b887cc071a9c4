// Trying a learned tool on the open photo, from a form made from its schema.

import { collect, setMode, spotAt, typedLength } from "./controls.js";
import { $, button, fill, h, onEnter } from "./dom.js";
import { boxOf } from "./places.js";
import { act, change, set, state } from "./state.js";

const inWords = (name) => name.replace(/_m$/, "").replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase())
  .replace(/\bm2\b/i, "m²").replace(/\bm3\b/i, "m³").replace(/ deg$/, ", in degrees");
const PLACEHOLDERS = { object: "Name it", place: "Name it, or mark it", sides: "200 x 90 x 85 cm", length: "2.1 m, 30 in", number: "A number", text: "" };

export function tryTool(name, fields) {
  // Points that must be marked are asked for in turn, with no button to press between them.
  const markNext = () => {
    const next = parts.find(({ field, isMarked }) => field.kind === "point" && field.is_required && !isMarked());
    return next ? next.start() : collect(null);
  };
  const parts = fields.map((field) => ({ field, ...inputFor(field, markNext) }));
  const run = async () => {
    if (state.draft?.points.length >= state.draft?.least) state.draft.onComplete(state.draft.points);
    const args = {};
    for (const { field, read } of parts) {
      const value = await read().catch((error) => Promise.reject(new Error(`${inWords(field.name)}: ${error.message}`)));
      if (value !== undefined) args[field.name] = value;
      else if (field.is_required) throw new Error(`${inWords(field.name)} is needed.`);
    }
    await change("add", { tool: name, arguments: args }, `ran ${name}`);
    set({ notes: [] });
  };
  fill($("try-title"), h("h2", inWords(name)), button("Close", () => setMode("tape"), "button.link"));
  fill($("try-form"),
    parts.map(({ field, elements }) => h(`div.field.${field.kind}`,
      h("p.small", h("strong", inWords(field.name)), !field.is_required && " (optional)", field.meaning && `: ${field.meaning.replaceAll("_", " ")}`),
      h("div.row", elements))),
    button("Run", run, "button.primary"));
  for (const input of $("try-form").querySelectorAll("input")) onEnter(input, run);
  set({ view: "measure" });
  setMode("try", { resume: markNext });
}

/** Gives {elements, read}. Reading gives undefined if nothing was entered. */
function inputFor(field, markNext) {
  const ariaLabel = inWords(field.name);
  if (field.kind === "boolean" || field.kind === "choice") {
    const values = field.kind === "boolean" ? [true, false] : field.choices;
    const all = field.default === null && !field.is_required ? [undefined, ...values] : values;
    const words = (value) => ({ true: "yes", false: "no" })[value] ?? String(value ?? "").replaceAll("_", " ");
    const select = h("select", { ariaLabel }, all.map((value) => h("option", { selected: value === field.default }, words(value))));
    return { elements: [select], read: async () => all[select.selectedIndex] };
  }
  const usual = field.default !== null && `${field.default}${field.kind === "length" && !isNaN(field.default) ? " m" : ""}`;
  const input = h("input", { ariaLabel, autocomplete: "off", placeholder: usual || `${PLACEHOLDERS[field.kind]}${field.is_list ? "; several with ;" : ""}` });
  const typed = () => (field.is_list ? input.value.split(";") : [input.value]).map((text) => text.trim()).filter(Boolean);
  const one = (values) => (field.is_list && values.length ? values : values[0]);
  if (["object", "place", "point"].includes(field.kind)) {
    const { mark, marked, start } = marker(field, input, markNext);
    return { start, isMarked: () => Boolean(marked([])), elements: [field.kind !== "point" && input, mark], read: async () => one(marked(typed()) ?? typed()) };
  }
  const convert = { length: typedLength, number: async (text) => (await act("typed", { text, is_length: false })).value }[field.kind] ?? String;
  return { elements: [input], read: async () => one(await Promise.all(typed().map(convert))) };
}

/** An object is marked with a box, and a place with a point. What is typed then names the boxes. */
function marker({ name, kind, is_list }, input, markNext) {
  const isBoxed = kind === "object";
  let places = [];
  const note = (shapes) => set({ notes: [...state.notes.filter(({ field }) => field !== name), ...shapes.map((each) => ({ ...each, field: name }))] });
  const show = () => (mark.textContent = !places.length ? "Mark" : is_list ? `${places.length} marked` : "Marked");
  const onComplete = (points) => {
    places = isBoxed ? [...places, points] : points.map(spotAt);
    note(isBoxed ? places.map((box) => ({ shape: "box", points: box, text: inWords(name) })) : [{ shape: is_list ? "line" : "dots", points, text: inWords(name) }]);
    show();
    if (!isBoxed) input.value = "";
    if (isBoxed && is_list) start();
    else markNext();
  };
  const start = () => {
    const wanted = isBoxed ? { shape: "box", most: 2 } : is_list ? { shape: "line", least: 1, most: 50, finish: "Finish" } : { shape: "dots", most: 1 };
    const hint = isBoxed ? `Drag a box round ${is_list ? "each" : "it"}.` : is_list ? "Mark each point in order, then finish." : "Mark the point.";
    collect({ ...wanted, hints: [`${inWords(name)}: ${hint}`], onComplete, button: mark }, !isBoxed);
  };
  const forget = () => {
    places = [];
    note([]);
    show();
  };
  const mark = h("button.marker", { ariaLabel: `Mark ${inWords(name)}`, onclick: () => (forget(), start()) }, "Mark");
  if (!isBoxed) input.oninput = forget;
  const boxes = (labels) => places.map((box, index) => ({ label: labels[index] ?? labels[0] ?? "object", bbox: boxOf(box) }));
  return { mark, start, marked: (labels) => (!places.length ? null : isBoxed ? boxes(labels) : places) };
}
