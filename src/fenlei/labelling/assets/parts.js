// Small pieces that several views show.
import { element, marked } from "./elements.js";
import { say } from "./language.js";
import { canUndo, state, undo, watch } from "./session.js";

export const path = (name) => (state.hierarchy ? name.split(state.hierarchy).join(" › ") : name);
export const listed = (labels) => (labels ? labels.map(path).join(", ") || say("noLabel") : say("skipped"));
export const tags = (labels, kind = "") =>
  (labels.length ? labels.map(path) : [say("noLabel")]).map((name) => element(`span.tag${kind}`, {}, name));

export const textOf = (item) => [item.pieces?.length ? marked(item.pieces) : item.text, item.is_cut && "…"];

export const key = (name) => element("kbd", { ariaHidden: true }, name);

export const button = (kind, words, shortcut, onclick, properties = {}) =>
  element(`button${kind}`, { type: "button", onclick, ...properties }, element("span", {}, words), shortcut && key(shortcut));

export const undoButton = (shortcut = "←") => button(".undo", say("undo"), shortcut, undo, { disabled: !canUndo() });
watch(() => document.querySelectorAll(".undo").forEach((node) => (node.disabled = !canUndo())));

export const hints = (...pairs) =>
  element("p.hints.soft", {}, pairs.map(([name, message]) => element("span", {}, element("kbd", {}, name), say(message))));

export const empty = (title, words, ...more) =>
  element("div.panel.empty", {}, element("h2", {}, title), words && element("p.soft", {}, words), more);

/** Draws again, with the focus on the same control as before. */
export function keepingFocus(node, draw) {
  const controls = () => [...node.querySelectorAll("button, input")];
  const place = controls().indexOf(document.activeElement);
  draw();
  controls()[place]?.focus();
}
