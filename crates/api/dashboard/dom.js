// The only module that makes elements. A string always becomes a text node, and never markup.

const SVG = "http://www.w3.org/2000/svg";

// Controls, and the marks that reorder text, could make one command read as another.
const DECEPTIVE = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const spelt = (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`;

const isAbsent = (value) => value == null || value === false;

/** Lists are flattened, and null, false and "" are left out. */
function nodes(children) {
  const present = children.flat(Infinity).filter((child) => !isAbsent(child) && child !== "");
  return present.map((child) => (child instanceof Node ? child : new Text(String(child).replace(DECEPTIVE, spelt))));
}

const maker =
  (create) =>
  (selector, ...children) => {
    const [tag, ...classes] = selector.split(".");
    const { class: more, key, ...attributes } = children[0]?.constructor === Object ? children.shift() : {};
    const element = Object.assign(create(tag), { key, handlers: {} });
    attributes.class = [...classes, more].filter(Boolean).join(" ") || null;
    for (const [name, value] of Object.entries(attributes).filter(([, value]) => !isAbsent(value))) {
      if (name.startsWith("on")) element[name] = element.handlers[name] = value;
      else element.setAttribute(name, value === true ? "" : value);
    }
    for (const node of nodes(children)) element.append(node);
    return element;
  };

/** `h("a.quiet", {href}, "text")`. The attribute `key` tells `patch` which element is which. */
export const h = maker((tag) => document.createElement(tag));
export const svg = maker((tag) => document.createElementNS(SVG, tag));

/** Gives `parent` these children, but keeps the elements that it can, and with them focus, scroll and typed text. */
export function patch(parent, ...children) {
  const kind = (node) => `${node.nodeName} ${node.key ?? ""}`;
  const spare = Map.groupBy([...parent.childNodes].reverse(), kind);
  const wanted = nodes(children).map((fresh) => {
    const old = spare.get(kind(fresh))?.pop();
    return old ? update(old, fresh) : fresh;
  });
  for (const stale of [...spare.values()].flat()) stale.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function update(old, fresh) {
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  // Whether a `details` is open is the reader's choice.
  const names = new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()].filter((name) => name !== "open"));
  for (const name of names) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    else if (old.getAttribute(name) !== fresh.getAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
  }
  for (const name in { ...old.handlers, ...fresh.handlers }) old[name] = fresh.handlers[name] ?? null;
  old.handlers = fresh.handlers;
  patch(old, [...fresh.childNodes]);
  return old;
}
