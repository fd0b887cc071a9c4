// Results, as the cards that show them.

import { call } from "./api.js";
import { $, fill, h, python } from "./dom.js";

const BASES = { measurement: "Measured", eye: "Judged by eye", both: "Measured and judged by eye" };
const SIDES = { height_m: "Height", width_m: "Width", depth_m: "Depth" };

export const workingCard = (message) => h("div.card.working", h("span.spinner"), `${message}…`);

export const faultCard = (message) => h("div.card.failed", { role: "alert" }, message);

export const noteCard = (title, text) => h("div.card.notice", h("h2", title), h("p.quiet", text));

export const doubtCard = (reason, confirm) =>
  h("div.card.failed",
    h("p", { role: "alert" }, reason),
    h("div.chips", h("button", { onclick: confirm }, "It is right: use it")));

export function noModelCard(reason, measureInstead) {
  const card = $("no-model").content.firstElementChild.cloneNode(true);
  card.querySelector("p").textContent = reason;
  card.querySelector("button").onclick = measureInstead;
  return card;
}

export function candidatesCard(label, candidates) {
  return h("div.card.notice",
    h("h2", "Which one?"),
    h("p.quiet", `“${label}” matches ${candidates.length} things. Pick one here or on the photo.`),
    h("div.chips", candidates.map(({ pick }, index) => h("button", { onclick: pick }, `${label} ${index + 1}`))));
}

export function answerCard(question, result, canRate) {
  const { answer, unit, interval, probability, figures: { answer: figure } } = result;
  return h("div.card.answer",
    h("p.asked", question),
    answer !== null && headline(figure ?? { number: answer }, unit),
    figure?.ends && range(answer, interval, "90% range", figure.ends),
    answer === null || result.fit || result.caveats?.length > 0
      ? h("p", result.summary)
      : result.advice && h("p.small", result.advice),
    result.reason && answer !== null && h("p.quiet", result.reason),
    h("div.chips",
      result.rests_on && h("span.chip.good", BASES[result.rests_on]),
      probability !== undefined && h("span.chip", `${Math.round(100 * probability)}% likely`),
      result.reviewed === false && h("span.chip", "Stored program, unreviewed"),
      result.example_id && h("span.chip", "Kept as an example")),
    result.program && h("details", { open: true }, h("summary", "Program"), python(result.program)),
    result.trace?.length > 0 && h("details", h("summary", "Tool calls"), h("pre", result.trace.join("\n"))),
    canRate && rating(result.job_id));
}

export function sizesCard({ answer, figures, summary, caveats, advice }) {
  const most = Math.max(...Object.keys(SIDES).map((side) => answer.intervals[side][1]));
  const caption = (side) => {
    if (answer.cut.includes(side)) return "Runs out of the frame";
    return answer.assumed.includes(side) ? "Mostly assumed" : "90% range";
  };
  return h("div.card.answer",
    h("p.asked", answer.label),
    Object.entries(SIDES).map(([side, name]) =>
      h("div.side",
        h("div", h("h3", name), headline(figures[side], "m")),
        range(answer[side], answer.intervals[side], caption(side), figures[side].ends, most))),
    answer.assumed.length > 0 && h("p.small", "An assumed side is out of view, so it rests on a typical size."),
    h("p.small", caveats?.some(({ kind }) => kind !== "cut" && kind !== "assumed") ? summary : advice),
    answer.warnings.map((warning) => h("p.fault", `Check the picture: ${warning}.`)));
}

function headline({ number, converted }, unit) {
  return h("p.headline",
    h("span", h("span.value", number), unit && h("span.unit", unit)),
    converted && h("span.converted", converted));
}

/** A rule that starts at zero, so that the band's width shows how sure the value is. */
function range(value, [low, high], caption, ends, most = high) {
  const [start, end] = [Math.min(0, low * 1.12), Math.max(0, most * 1.12)];
  const rule = h("div.rule", h("span.band"), h("span.needle"));
  for (const [name, at] of Object.entries({ low, high, value })) {
    rule.style.setProperty(`--${name}`, `${(100 * (at - start)) / (end - start || 1)}%`);
  }
  return h("div.range", rule, h("p.small", h("span", caption), h("strong", ends)));
}

function rating(jobId) {
  const footer = h("div.rating");
  const send = async (correct, correction) => {
    const result = await call("rate_answer", { job_id: jobId, correct, correction: correction || null });
    fill(footer, h(result.status === "done" ? "p.quiet" : "p.fault", result.summary));
  };
  const askForTruth = () => {
    const truth = h("input", { placeholder: "The true answer, if you know it", ariaLabel: "The true answer" });
    const onsubmit = (event) => {
      event.preventDefault();
      send(false, truth.value.trim());
    };
    const cancel = h("button", { type: "button", onclick: offer }, "Back");
    fill(footer, h("form.row", { onsubmit }, truth, h("button.primary", "Mark wrong"), cancel));
    truth.focus();
  };
  const offer = () => fill(footer,
    h("span.quiet", "Was this right?"),
    h("button", { onclick: () => send(true) }, "Right"),
    h("button", { onclick: askForTruth }, "Wrong"));
  return offer();
}
