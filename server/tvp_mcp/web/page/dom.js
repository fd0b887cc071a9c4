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

export const figure = (value) => String(Math.abs(value) < 100 ? Number(value.toPrecision(3)) : Math.round(value));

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

let toastTimer;

export function toast(...children) {
  fill($("toast"), ...children).hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 8000);
}
