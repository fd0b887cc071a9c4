// The Measure view: one photo, and what is asked of it.

import { call, json, loadInto } from "./api.js";
import { answerCard, candidatesCard, doubtCard, faultCard, noModelCard, noteCard, sizesCard, workingCard } from "./cards.js";
import { $, figure, fill } from "./dom.js";
import { onFile, photoPath, showRecent, upload } from "./photos.js";
import { drawn, mark, setSize, showPicture } from "./stage.js";

const FIELDS = { ask: "question", box: "label", line: "length" };
let about, photo, asking;
let turn = 0;
/** The last request, if making it again after a change of scale costs no model call. */
let repeat = null;
let lastMode = "ask";

export function startMeasuring(facts) {
  about = facts;
  if (!about.model) $("ask-hint").textContent = "With no model, keep it plain: how tall, how wide, how far.";
  onFile((file) => open(() => upload(file, about.most_bytes)));
  $("modes").onchange = (event) => setMode(event.target.value);
  addEventListener("drawn", () => $(FIELDS[drawn().mode]).focus({ preventScroll: true }));
  onSubmit("ask", (question) => ask(question));
  onSubmit("box", (label) => measure(label, drawn().box));
  onSubmit("line", pin);
  $("unpin").onclick = () => rescale({});
  setMode("ask");
  showRecent(null, openRecent);
}

function onSubmit(mode, act) {
  $(`${mode}-form`).onsubmit = (event) => {
    event.preventDefault();
    act($(FIELDS[mode]).value);
  };
}

function setMode(mode) {
  for (const choice of $("modes").querySelectorAll("input")) {
    choice.checked = choice.value === mode;
    $(`${choice.value}-form`).hidden = !choice.checked;
  }
  if (mode !== "line") lastMode = mode;
  mark({ mode, box: null, line: null });
}

/** Do one piece of work and show the card that it gives. Starting another makes this one's outcome stale. */
async function attempt(message, work) {
  const mine = ++turn;
  const isCurrent = () => mine === turn;
  const show = (card) => isCurrent() && fill($("result"), card);
  const tool = async (name, args) => {
    const result = await call(name, { image: photo.image, image_size: photo.size, ...args }, (progress) =>
      show(workingCard(progress)));
    if (!isCurrent()) throw new Error("stale");
    return result;
  };
  show(workingCard(message));
  mark({ candidates: null });
  showPicture(null);
  show(await work(tool, isCurrent).catch((error) => faultCard(error.message)));
}

const openRecent = (name) => open(() => name);

function open(getName) {
  attempt("Opening the photo", async (_, isCurrent) => {
    $("controls").disabled = true;
    try {
      const name = await getName();
      const facts = await json(photoPath(name));
      await loadInto($("photo"), `${photoPath(name)}/preview`, isCurrent);
      if (!isCurrent()) return;
      [photo, repeat] = [{ name, ...facts }, null];
      setSize(photo.size);
      setMode("ask");
      showReference(photo.reference);
      [$("welcome").hidden, $("stage").hidden] = [true, false];
      showRecent(name, openRecent);
    } finally {
      if (isCurrent()) $("controls").disabled = !photo;
    }
    $("question").focus({ preventScroll: true });
  });
}

function ask(question) {
  if (asking?.question === question && asking.turn === turn) return; // A second press would be paid for twice.
  asking = { question, turn: turn + 1 };
  repeat = about.model ? null : () => ask(question);
  attempt("Looking at the photo", async (tool, isCurrent) => {
    const effort = about.model ? "normal" : "fast";
    const result = await tool("solve_spatial", { question, effort }).finally(() => isCurrent() && (asking = null));
    if (result.code === "needs_model" || result.status === "needs_reply") {
      if (result.declined) showPicture(result.pictures?.[0]);
      return noModelCard(result.declined ? result.summary : "No model is connected.", () => {
        setMode("box");
        $("label").focus();
      });
    }
    showPicture(result.pictures?.[0]);
    return result.status === "done" ? answerCard(question, result, !about.frozen) : faultCard(result.summary);
  });
}

function measure(label, bbox) {
  repeat = () => measure(label, bbox);
  attempt("Measuring", async (tool) => {
    const result = await tool("measure", { label, bbox });
    showPicture(result.pictures?.[0]);
    if (result.code === "ambiguous") {
      const candidates = result.candidates.map(({ bbox }) => ({ bbox, pick: () => measure(label, bbox) }));
      mark({ candidates });
      return candidatesCard(label, candidates);
    }
    if (result.code === "not_found" && !bbox) return faultCard(`No “${label}” was found; drag a box round it.`);
    if (result.status !== "done") return faultCard(result.summary);
    mark({ box: null });
    return sizesCard(result);
  });
}

function pin(length) {
  const points = drawn().line;
  if (!points) return fill($("result"), faultCard("Drag a line along that length on the photo first."));
  if (/^[\d\s.,]*$/.test(length)) return fill($("result"), faultCard("Add the length's unit, such as m, cm, ft or in."));
  rescale({ reference: { points, on: $("on-floor").checked ? "floor" : "surface", length_m: length } });
}

/** `camera` is the cheapest call that has to use the reference, so one that cannot set the scale is never pinned. */
function rescale(known) {
  attempt("Setting the scale", async (tool, isCurrent) => {
    const result = await tool("camera", { known: { ...known, pin: true } });
    if (result.objection) return doubtCard(result.objection, () => rescale({ ...known, confirmed: true }));
    if (result.status !== "done") return faultCard(result.summary);
    const { reference } = await json(photoPath(photo.name));
    if (!isCurrent()) return;
    setMode(lastMode);
    showReference(reference);
    if (repeat) return repeat();
    return noteCard(reference ? "The scale is set" : "The known length is removed", "It holds for your next question.");
  });
}

function showReference(reference) {
  mark({ pinned: reference?.points });
  $("pinned").hidden = !reference;
  const what = [reference?.label, reference?.length_m && `${figure(reference.length_m)} m`].filter(Boolean);
  $("pinned-text").textContent = `Known length: ${what.join(", ")}`;
}
