// The Tools view: what the server has learned, kept up to date.

import { json } from "./api.js";
import { $, figure, fill, h, plural, python, toast } from "./dom.js";

const POLL_MS = 2000;
let tools = null;
let chosen;
let shown;
/** The tools that arrived while the page was open, until they are looked at. */
const arrived = new Set();

export async function watchTools() {
  // A server that is away is asked again, and says so when the person next needs it.
  const now = document.hidden && tools ? tools : await json("/api/tools").catch(() => tools);
  if (JSON.stringify(now) !== JSON.stringify(tools)) {
    const fresh = tools ? now.filter(({ name }) => !tools.some((tool) => tool.name === name)) : [];
    for (const { name } of fresh) arrived.add(name);
    if (fresh.length) toast("New tool: ", link(fresh[0].name));
    tools = now;
    draw();
  }
  setTimeout(watchTools, POLL_MS);
}

export function showTool(name) {
  chosen = name;
  arrived.delete(name);
  draw();
  if (name) $("tool").scrollIntoView({ block: "nearest" });
}

$("search").oninput = draw;

const link = (name) => h("a.name", { href: `#tools/${name}` }, name);
const isListed = (tool) => tool.status === "listed";

function draw() {
  if (!tools) return;
  const words = $("search").value.toLowerCase().split(/\s+/);
  const found = tools
    .filter((tool) => words.every((word) => `${tool.name} ${tool.description}`.toLowerCase().includes(word)))
    .sort((a, b) => isListed(b) - isListed(a));
  const current = tools.find((tool) => tool.name === chosen) ?? found[0];
  $("tool-count").textContent = tools.filter(isListed).length;
  $("tool-count").classList.toggle("news", arrived.size > 0);
  fill($("tool-list"), found.length ? found.map((tool) => entry(tool, tool === current)) : h("p.quiet", "No tools."));
  if (!current) {
    shown = null;
    fill($("tool"), h("h2", "Tools are learned from use"), h("p.quiet",
      "When several answers share a kind of program, the server turns it into a tool, verifies it and lists it here."));
  } else if (shown !== JSON.stringify(current)) {
    shown = JSON.stringify(current);
    fill($("tool"), details(current));
  }
}

function entry(tool, isCurrent) {
  return h("a.entry", { href: `#tools/${tool.name}`, ariaCurrent: isCurrent ? "true" : null },
    h("span.title",
      h("span.name", tool.name),
      arrived.has(tool.name) && h("span.chip.good", "New"),
      !isListed(tool) && h("span.chip", tool.status)),
    h("span.small", tool.description));
}

function details(tool) {
  const examples = h("div.examples");
  json(`/api/tools/${tool.name}/evidence`).then((found) => fill(examples, found.map(example)));
  return [
    h("h2.name", tool.name),
    h("p", tool.description),
    h("div.chips",
      h(isListed(tool) ? "span.chip.good" : "span.chip", tool.status),
      h("span.chip", plural(tool.uses, "use")),
      h("span.chip", `added ${new Date(1000 * tool.created).toLocaleDateString(undefined, { dateStyle: "medium" })}`),
      tool.needs_vqa && h("span.chip", "needs a model")),
    h("h3", "Source"),
    python(tool.source),
    h("h3", "Lineage"),
    h("ul.lineage", lineage(tool).filter(Boolean).map((step) => h("li", step))),
    h("h3", `Evidence: ${plural(tool.examples.length, "example")}`),
    examples,
  ];
}

function lineage({ status, note, lineage: { members, parents, verification: { ran, changed, worse, unseen, imported } = {} } }) {
  return [
    parents?.length > 0 && ["Merged from ", parents.map((name, index) => [index > 0 && " and ", link(name)])],
    members?.length > 0 && `Made from ${plural(members.length, "example")}`,
    imported !== undefined && `Imported, after replaying ${plural(imported, "example")}`,
    ran > 0 && `Verified on ${plural(ran, "rewritten program")}: ${plural(changed, "answer")} changed, ${worse} for the worse`,
    unseen && "Passed on an example that its author was not shown",
    status === "merged" ? ["Merged into ", link(note)] : status !== "listed" && `Now ${status} (${note})`,
  ];
}

function example({ question, program, answer, expected, rating }) {
  const value = `${typeof answer === "number" ? figure(answer) : answer} ${expected.unit ?? ""}`;
  return h("details.example",
    h("summary", h("span", question), h("strong", value)),
    python(program),
    h("p.small", `Rated ${rating} of 10`));
}
