// The Tools view: what the server has learned, kept up to date.

import { $, button, fill, h, notify, plural, python } from "./dom.js";
import { exampleRow } from "./examples.js";
import { act, isInChat, set, state } from "./state.js";
import { tryTool } from "./tool_form.js";

const TOOLS_POLL_MS = 2000;
let tools = null;
/** The tools that arrived while the view was open, until they are looked at. */
const newTools = new Set();

/** A chat passes on every call, so there they are watched only while they are shown. */
export async function watchTools() {
  // A server that is away is asked again, and says so when the person next needs it.
  if (!document.hidden && (!isInChat || state.view === "tools")) await loadTools().catch(() => {});
  setTimeout(watchTools, TOOLS_POLL_MS);
}

async function loadTools() {
  const now = (await act("tools")).tools;
  if (JSON.stringify(now) === JSON.stringify(tools)) return;
  const fresh = tools ? now.filter(({ name }) => !tools.some((tool) => tool.name === name)) : [];
  for (const { name } of fresh) newTools.add(name);
  if (fresh.length && $("notice").hidden) notify("news", "New tool: ", toolLink(fresh[0].name));
  tools = now;
  drawTools();
}

export async function showTools() {
  newTools.delete(state.tool);
  $("tool").facts = null;
  drawTools();
  await loadTools();
}

$("tool-search").oninput = drawTools;

const goToTool = (tool) => () => set({ view: "tools", tool });
const toolLink = (name) => button(name, goToTool(name), "button.link.code");
const isListed = (tool) => tool.status === "listed";

function drawTools() {
  if (!tools) return;
  const words = $("tool-search").value.toLowerCase().split(/\s+/);
  const found = tools
    .filter((tool) => words.every((word) => `${tool.name} ${tool.description}`.toLowerCase().includes(word)))
    .sort((a, b) => isListed(b) - isListed(a));
  const current = found.find((tool) => tool.name === state.tool) ?? found[0];
  const hadFocus = $("tool-list").contains(document.activeElement);
  $("tool-count").textContent = tools.filter(isListed).length;
  $("tool-count").classList.toggle("news", newTools.size > 0);
  fill($("tool-list"), found.length ? found.map((tool) => toolEntry(tool, tool === current)) : h("p.quiet", "No tools."));
  if (hadFocus) $("tool-list").querySelector("[aria-current]")?.focus();
  if (state.view !== "tools" || $("tool").facts === JSON.stringify(current ?? 0)) return;
  $("tool").facts = JSON.stringify(current ?? 0);
  fill($("tool"), current ? toolDetails(current) : [h("h2", "Tools are learned from use"), h("p.quiet",
    "When several answers share a kind of program, the server turns it into a tool, verifies it and lists it here.")]);
}

function toolEntry(tool, isCurrent) {
  return h("button.entry", { onclick: goToTool(tool.name), ariaCurrent: isCurrent ? "true" : null },
    h("span.top",
      h("span.code", tool.name),
      newTools.has(tool.name) && h("span.chip.good", "New"),
      !isListed(tool) && h("span.chip", tool.status)),
    h("span.small", tool.description));
}

function toolDetails(tool) {
  const [examples, trying] = [h("div"), h("div.row")];
  act("tool", { name: tool.name }).then((found) => {
    fill(examples, found.examples.map(exampleRow));
    fill(trying, found.fields && (state.photo
      ? button("Try it on the photo", () => tryTool(tool.name, found.fields), "button.primary")
      : button("Open a photo to try it", () => set({ view: "photos" }), "button")));
  });
  return [
    h("h2.code", tool.name),
    h("p", tool.description),
    h("div.chips",
      h(isListed(tool) ? "span.chip.good" : "span.chip", tool.status),
      h("span.chip", plural(tool.uses, "use")),
      h("span.chip", `added ${new Date(1000 * tool.created).toLocaleDateString(undefined, { dateStyle: "medium" })}`),
      Boolean(tool.needs_vqa) && h("span.chip", "needs a model")),
    trying,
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
    parents?.length > 0 && ["Merged from ", parents.map((name, index) => [index > 0 && " and ", toolLink(name)])],
    members?.length > 0 && `Made from ${plural(members.length, "example")}`,
    imported !== undefined && `Imported, after replaying ${plural(imported, "example")}`,
    ran > 0 && `Verified on ${plural(ran, "rewritten program")}: ${plural(changed, "answer")} changed, ${worse} for the worse`,
    unseen && "Passed on an example that its author was not shown",
    status === "merged" ? ["Merged into ", toolLink(note)] : status !== "listed" && `Now ${status} (${note})`,
  ];
}
