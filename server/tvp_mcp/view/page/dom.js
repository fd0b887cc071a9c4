// Building the page. Strings become text nodes here, and no other way of adding content is used.

export const $ = (id) => document.getElementById(id);

/** h("p.small", {title: "…"}, "text", child). Children that are null or false are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, ...children);
}

export const icon = (name) => svg("svg", {}, svg("use", { href: `#i-${name}` }));

export const button = (text, onclick, selector = "button.slim") => h(selector, { onclick }, text);

/** A chat's sandbox may not submit forms, so Enter is heard directly. */
export function onEnter(input, act) {
  input.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && act());
  return input;
}

export function check(group, value) {
  for (const radio of $(group).querySelectorAll("input")) radio.checked = radio.value === value;
}

/** Rebuild only the children whose facts have changed, so that the others keep their focus and what was typed. */
export function refill(element, items) {
  const had = new Map([...element.children].map((child) => [child.facts, child]));
  const focused = element.contains(document.activeElement) && document.activeElement.closest("[data-key]")?.dataset.key;
  const children = items.map(([facts, build]) => {
    const text = JSON.stringify(facts);
    return had.get(text) ?? Object.assign(build(), { facts: text });
  });
  for (const child of had.values()) if (!children.includes(child)) child.remove();
  children.forEach((child, index) => element.children[index] === child || element.insertBefore(child, element.children[index] ?? null));
  if (focused && !element.contains(document.activeElement)) {
    element.querySelector(`[data-key="${focused}"] button`)?.focus({ preventScroll: true });
  }
}

const KEYWORDS = "def|return|if|elif|else|for|while|in|not|and|or|is|import|from|lambda|try|except|None|True|False";
const TOKENS = {
  comment: /#.*/,
  string: /"""[\s\S]*?"""|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'/,
  keyword: new RegExp(`\\b(?:${KEYWORDS})\\b`),
  number: /\b\d+(?:\.\d+)?\b/,
  call: /\b\w+(?=\()/,
};
const TOKEN = new RegExp(Object.values(TOKENS).map((each) => `(${each.source})`).join("|"));

/** Python, coloured. Splitting gives plain text, then one slot for each kind of token, and so on. */
export function python(source) {
  const kinds = [null, ...Object.keys(TOKENS)];
  const parts = source.trimEnd().split(TOKEN).map((text, index) => {
    const kind = kinds[index % kinds.length];
    return text && kind ? h(`span.${kind}`, text) : text;
  });
  return h("pre", parts);
}

const NOTICE_MS = 7000;
let noticeTimer;

/** One line over the top of the view, where it is on screen at any size. `kind` is "news", "busy" or "fault". */
export function notify(kind, ...children) {
  const close = h("button.icon", { ariaLabel: "Dismiss", onclick: hush }, icon("close"));
  Object.assign($("notice"), { hidden: false, className: `notice ${kind}`, role: kind === "fault" ? "alert" : "status" });
  fill($("notice"), kind === "busy" && h("span.spinner"), h("p", ...children), kind !== "busy" && close);
  clearTimeout(noticeTimer);
  if (kind === "news") noticeTimer = setTimeout(hush, NOTICE_MS);
}

export function hush() {
  fill($("notice")).hidden = true;
}

export function showDialog(title, body, ...buttons) {
  const close = button(buttons.length ? "Cancel" : "Close", () => $("dialog").close(), "button");
  fill($("dialog"), h("h2", title), body, h("div.row.end", close, buttons)).showModal();
}
