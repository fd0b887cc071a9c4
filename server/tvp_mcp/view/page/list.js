// The panel's rows: what is pinned to the photo, and each measurement.

import { $, button, fill, h, hush, icon, notify, onEnter, python, refill } from "./dom.js";
import { colourOf, shortened } from "./marks.js";
import { change, secondsSince, set, shown, state, watch } from "./state.js";

const OTHER_UNITS = { metric: "imperial", imperial: "metric" };
const LONGEST_HEADLINE = 14;

export function pickCandidate({ id, asked, fault }, index) {
  const box = fault.candidates[index];
  if (asked) return change("ask", { question: asked.question, box }, "asked a question");
  return change("correct", { id, arguments: { bbox: box } }, "picked an object");
}

function working({ message, started }, cancel) {
  const elapsed = started > 0 && h("span.elapsed", { started });
  return h("div.working", { role: "status" }, h("span.spinner"), h("span.message", `${message}…`), elapsed, cancel && button("Cancel", cancel));
}

function tick() {
  for (const each of document.querySelectorAll(".elapsed")) each.textContent = `${secondsSince(each.started)} s`;
}

function inColour(row, colour, key) {
  row.style.setProperty("--colour", colour);
  row.dataset.key = key;
  return row;
}

function knownRows({ known, pinning, refused }) {
  const stop = () => change("stop_pinning");
  const rows = Object.entries(known.words).map(([name, words]) => [[name, words[state.units], state.selected === "known"], () =>
    inColour(h("div.known",
      name === "reference"
        ? h("button.title", { onclick: () => set({ selected: "known" }), ariaPressed: state.selected === "known", title: "Move its points" }, h("span.swatch"), words[state.units])
        : h("span.title", h("span.swatch"), words[state.units]),
      button("Remove", () => change("unpin", { name }, "removed what was pinned"), "button.link")), colourOf("known"), name)]);
  if (pinning) rows.push([pinning, () => h("div.known", working({ ...pinning, message: `Setting the scale. ${pinning.message}` }, stop))]);
  if (refused) {
    const confirm = () => change("pin", { known: { ...refused.known, confirmed: true } }, "confirmed a known size");
    rows.push([refused, () => h("div.refused",
      h("p.fault", { role: "alert" }, `Not pinned. ${refused.message}`),
      h("div.chips", refused.can_confirm && button("It is right: use it", confirm), button("Dismiss", stop)))]);
  }
  return rows;
}

/** A number is set large with its unit small. Words are set as words. */
function headline(figure) {
  const { text } = figure[state.units];
  if (typeof figure.value === "string") return h("span.words", text);
  return h("span.value", text.split(/( [^\d ]+)/).map((part, index) => (index % 2 ? h("span.unit", part) : part)));
}

function brief({ tool, figures }) {
  if (!figures.length) return null;
  if (tool !== "measure") return figures[0][state.units].text;
  return figures.map((figure) => `${figure.name[0]} ${figure[state.units].text}`).join(" · ");
}

function figureRow(figure, isAlone, most) {
  const [own, other] = [figure[state.units], figure[OTHER_UNITS[state.units]]];
  return h(isAlone ? "div.figure.alone" : "div.figure",
    h("div", !isAlone && h("h3", figure.name), h("p.headline", headline(figure), isAlone && other.text !== own.text && h("span.converted", other.text))),
    own.ends && h("div.range", rule(figure, most), h("p.small", h("span", "90% range"), h("strong", own.ends))));
}

/** It starts at zero, so that the band's width shows how sure the value is. */
function rule({ value, interval: [low, high] }, most = high) {
  const [start, end] = [Math.min(0, low * 1.12), Math.max(0, most * 1.12)];
  const element = h("div.rule", h("span.band"), h("span.needle"));
  for (const [name, at] of Object.entries({ low, high, value })) {
    element.style.setProperty(`--${name}`, `${(100 * (at - start)) / (end - start || 1)}%`);
  }
  return element;
}

function faultPart(measurement) {
  const { id, fault, asked } = measurement;
  const canPick = fault.candidates.length > 0 && (asked || measurement.tool === "measure");
  const choices = canPick && fault.candidates.map((_, index) =>
    h("button.slim", { onclick: () => pickCandidate(measurement, index), ariaLabel: `Match ${index + 1}` }, String(index + 1)));
  const retry = button("Try again", () => change("correct", { id, arguments: {} }));
  const confirm = button("It is right: go on", () => change("correct", { id, arguments: { known: { ...measurement.arguments.known, confirmed: true } } }));
  const words = { ambiguous: canPick && "Which one? Pick it here or on the photo.", needs_model: `This needs a model. ${fault.message}` };
  return [
    h(canPick ? "p" : "p.fault", { role: "alert" }, words[fault.code] || fault.message),
    h("div.chips", choices || (fault.can_confirm ? confirm : !["needs_model", "bad_hint", "not_found"].includes(fault.code) && retry)),
    fault.code === "needs_model" && h("details", h("summary", "How to connect a model"),
      h("p.small", "The tape, the tools and plain questions about one size need none. For the rest, set ANTHROPIC_API_KEY and start the page like this. Photos then go to that provider."),
      h("pre", "tvp-mcp ui --model anthropic")),
  ];
}

function details(measurement) {
  const { figures, tool, caveats, advice, reason, chips, program, trace } = measurement;
  const most = tool === "measure" ? Math.max(...figures.map(({ interval }) => interval?.[1] ?? 0)) : undefined;
  return [
    figures.map((figure) => figureRow(figure, figures.length === 1, most)),
    reason && h("p.quiet.reason", reason),
    caveats && h("p.caveat", caveats),
    advice && h("p.small", advice),
    h("div.chips", chips.map((chip) => h("span.chip", chip))),
    program && h("details", h("summary", "Program"), python(program), trace && h("pre", trace.join("\n"))),
  ];
}

/** A question would have to be answered again, so only what needs no model can be brought back. */
async function remove({ id, name, asked, tool, arguments: args }) {
  const { photo } = state;
  await change("remove", { id }, `deleted ${JSON.stringify(name)}`);
  const undo = () => (state.photo === photo ? change("add", { tool, arguments: args, name }, "undid a deletion") : hush());
  if (!asked) notify("news", `${shortened(name, 30)} is deleted. `, button("Undo", undo, "button.link"));
}

function actions(measurement) {
  const { id, name, asked, can_be_rated } = measurement;
  const bar = h("div.actions");
  const typing = (properties, words, submit) => {
    const input = onEnter(h("input", properties), () => submit(input.value.trim()));
    input.addEventListener("keydown", (event) => {
      if (event.key !== "Escape") return;
      event.stopPropagation();
      offer().querySelector("button").focus();
    });
    fill(bar, h("div.row", input, button(words, () => submit(input.value.trim()), "button.primary"), button("Back", offer, "button")));
    input.select();
    input.focus();
  };
  const rate = async (correct, correction) => {
    notify("news", (await change("rate", { id, correct, correction: correction || null }, `marked an answer ${correct ? "right" : "wrong"}`)).summary);
  };
  const rename = (to) => (to && to !== name ? change("rename", { id, name: to }, "renamed a measurement") : offer());
  const offer = () => fill(bar,
    can_be_rated && asked.is_right === null && !state.about.frozen && [
      button("Right", () => rate(true)),
      button("Wrong", () => typing({ placeholder: "The true answer, if known", ariaLabel: "The true answer" }, "Mark wrong", (truth) => rate(false, truth))),
    ],
    h("span.gap"),
    button("Rename", () => typing({ value: name, ariaLabel: "Name", maxLength: 200 }, "Save", rename), "button.link"),
    button("Delete", () => remove(measurement), "button.link"));
  return offer();
}

function measurementRow(measurement, isOpen) {
  const { id, name, fault, asked } = measurement;
  const busy = state.live?.id !== id && measurement.working;
  const summary = !isOpen && !busy && (fault ? "Not measured" : brief(measurement));
  const row = h("div.measurement", { role: "listitem" },
    h("button.title", { ariaExpanded: isOpen, onclick: () => set({ selected: isOpen ? null : id }) },
      h("span.swatch"), h("span.name", name),
      summary && h(fault ? "span.brief.fault" : summary.length > LONGEST_HEADLINE ? "span.brief.long" : "span.brief", summary),
      icon("chevron")),
    busy && working(busy, () => change("cancel", { id })),
    isOpen && !busy && h("div.body", fault ? faultPart(measurement) : details(measurement), actions(measurement)));
  row.classList.toggle("wrong", asked?.is_right === false);
  return inColour(row, colourOf(id), id);
}

let lastInView;

function drawList() {
  const { sheet, selected, units, live } = state;
  if (!sheet) return;
  refill($("known"), knownRows(sheet));
  refill($("list"), [
    ...sheet.asked_elsewhere.map((each) => [each, () => h("div.measurement", { role: "listitem" }, h("p.title", each.question), working(each))]),
    ...sheet.measurements.toReversed().map(shown).map((each) => {
      const isOpen = each.id === selected;
      return [[{ ...each, arguments: null, strokes: null }, isOpen, units, live?.id === each.id], () => measurementRow(each, isOpen)];
    }),
  ]);
  $("empty").hidden = $("list").children.length > 0;
  $("save-picture").disabled = $("save-csv").disabled = !sheet.measurements.some(({ figures }) => figures.length);
  tick();
  bringIntoView(sheet.refused || sheet.pinning ? $("known").lastChild : $("list").querySelector(`[data-key="${selected}"]`));
}

/** Only the panel is scrolled, never the chat round it. */
function bringIntoView(row) {
  if (!row || row === lastInView || state.live) return;
  lastInView = row;
  const [panel, { top, bottom }] = [$("panel").getBoundingClientRect(), row.getBoundingClientRect()];
  const needed = Math.min(bottom, ([...row.querySelectorAll(".figure, [role=alert]")].at(-1) ?? row).getBoundingClientRect().bottom + 8);
  const end = Math.min(panel.bottom, $("panel").querySelector("footer").getBoundingClientRect().top);
  $("panel").scrollTop += Math.min(Math.max(needed - end, 0), top - panel.top);
}

watch(drawList);
setInterval(tick, 1000);
