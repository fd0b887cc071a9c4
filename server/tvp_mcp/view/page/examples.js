// The Examples view: every kept program, with the person's verdicts.

import { $, fill, h, plural, python } from "./dom.js";
import { act, state } from "./state.js";

let searching = 0;

export function exampleRow({ question, program, answer, rating, is_right, correction }) {
  const verdict = typeof is_right === "boolean" && h(is_right ? "span.chip.good" : "span.chip.bad", is_right ? "Right" : "Wrong");
  return h("details.example",
    h("summary", h("span.question", question), verdict, answer && h("strong", answer[state.units])),
    program ? [python(program), h("p.small", `Rated ${rating} of 10`)] : h("p.small", "No program is kept for it."),
    correction && h("p.small", `The true answer: ${correction}`));
}

export async function showExamples(isForMore = false) {
  const mine = ++searching;
  const earlier = isForMore ? [...$("example-list").children] : [];
  const is_right = { right: true, wrong: false }[$("verdicts").querySelector(":checked").value];
  const { examples, total } = await act("examples", { words: $("example-search").value, is_right, start: earlier.length });
  if (mine !== searching) return;
  fill($("example-list"), earlier, examples.map(exampleRow)).hidden = !total;
  const count = earlier.length + examples.length;
  $("example-count").textContent = total ? `${count} of ${plural(total, "question")}` : "No examples. An answer that is checked and found good is kept as one.";
  $("more-examples").hidden = count >= total;
}

$("example-search").oninput = $("verdicts").onchange = () => showExamples();
$("more-examples").onclick = () => showExamples(true);
