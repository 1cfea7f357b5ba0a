// What interrupts the work: notices above it, and questions in a dialog.
import { $, element } from "./elements.js";
import { say } from "./language.js";

const shown = new Map();

export function dismiss(topic) {
  shown.get(topic)?.remove();
  shown.delete(topic);
}

/** Shows a notice in place of the topic's last one, until its button is pressed. */
export function notify(topic, message, { isFault = false, action = "close" } = {}) {
  dismiss(topic);
  return new Promise((resolve) => {
    const onclick = () => resolve(dismiss(topic));
    const button = element(action === "retry" ? "button.primary.retry" : "button.quiet", { onclick }, say(action));
    shown.set(topic, element(isFault ? "div.notice.fault" : "div.notice", {}, element("span", {}, message), button));
    // Behind an open dialog, the button could not be pressed.
    (document.querySelector("dialog[open] .notices") ?? $("notices")).append(shown.get(topic));
    if (action === "retry") button.focus();
  });
}

/** Opens a dialog, which leaves the page when it closes. */
export function open(selector, name, ...children) {
  const notices = element("div.notices", { ariaLive: "assertive" });
  const dialog = element(selector, { ariaLabel: name }, notices, children);
  dialog.addEventListener("close", () => {
    $("notices").append(...notices.children);
    dialog.remove();
  });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Gives null if cancelled; otherwise true, or what was typed if there is a field. */
export function question(message, action, field) {
  const input = field && element("input", { ariaLabel: message, required: true, ...field });
  const agree = element("button.primary", { value: "yes" }, say(action));
  const cancel = element("button", { type: "button", onclick: () => dialog.close() }, say("cancel"));
  const form = element("form.question", { method: "dialog" }, element("p", {}, message), input, element("div.row", {}, cancel, agree));
  const dialog = open("dialog", message, form);
  (input ?? agree).focus();
  input?.select();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue ? input?.value ?? true : null));
  });
}
