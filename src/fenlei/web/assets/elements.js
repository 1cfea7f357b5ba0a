// Users' text reaches a page only through append, so it stays text.

export const $ = (id) => document.getElementById(id);

/** Replaces a node's children. Lists are flattened, and `condition && child` may be given. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

/** An element from "tag.class.class". A property named "--name" is set for the style sheet. */
export function element(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("--")) node.style.setProperty(name, value);
    else node[name] = value;
  }
  return fill(node, children);
}

export function drawing(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return fill(node, children);
}

/** Text from [[words, push]], where a push runs from -1 (against a label) to 1 (toward it). */
export const marked = (pieces) =>
  pieces.map(([words, push]) =>
    push ? element(push > 0 ? "mark.toward" : "mark.against", { "--push": Math.abs(push) }, words) : words,
  );
