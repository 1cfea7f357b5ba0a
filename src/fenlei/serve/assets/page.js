// Users' text reaches the page only through textContent and append, so it stays text.
// Addresses are relative, so that a proxy can put the service under any path.
"use strict";

const $ = (id) => document.getElementById(id);
const SHOWN_LABELS = 8;
const TYPING_PAUSE_MS = 250;

let model, chosenFile, typing;
let turn = 0; // a reply that belongs to an earlier turn is dropped

function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

function say(id, message, isFault = false) {
  $(id).textContent = message;
  $(id).classList.toggle("fault", isFault);
}

async function call(route, body) {
  const key = String.fromCharCode(...new TextEncoder().encode($("key").value));
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const reply = await fetch(route, { method: body ? "POST" : "GET", headers, body }).catch(() => {
    throw new Error("The service did not answer. Is it still running?");
  });
  if (reply.ok) return reply;
  if (reply.status === 401) {
    $("lock").hidden = false;
    throw new Error(key ? "That is not the API key." : "Give the API key first.");
  }
  const { error } = await reply.json().catch(() => ({}));
  throw new Error(error ?? `The service answered ${reply.status}.`);
}

const ask = async (route, fields) => (await call(route, fields && JSON.stringify(fields))).json();

async function describe() {
  try {
    model = await ask("v1/model");
    $("lock").hidden = true;
    say("model", `Model: ${model.recipe}, with ${model.labels.length} labels`);
    classify();
  } catch (error) {
    say("model", error.message, true);
  }
}

async function classify() {
  const text = $("text").value.toWellFormed(), own = ++turn;
  try {
    const fields = { texts: [text], top_k: SHOWN_LABELS };
    const answer = text.trim() ? (await ask("v1/predict", fields)).answers[0] : { top: [] };
    if (own !== turn) return;
    const given = (answer.labels ?? [answer.label]).join(", ") || "No label";
    const unread = text.trim() ? "No answer: the model knows nothing in this text" : "";
    say("answer", answer.top.length ? given : unread);
    $("ranking").replaceChildren(...answer.top.map((ranked) => rankedRow(text, ranked)));
    $("why").hidden = true;
    $("ranking").querySelector("button")?.click();
  } catch (error) {
    if (own !== turn) return;
    say("answer", error.message, true);
    $("ranking").replaceChildren();
    $("why").hidden = true;
  }
}

function rankedRow(text, { label, score }) {
  const button = element("button", "", { onclick: () => explain(text, label, button) });
  const bar = element("i", ""), percent = `${(100 * score).toFixed(1)}%`;
  bar.style.setProperty("--share", percent);
  button.append(element("span", label), bar, element("data", percent));
  const row = element("li", "");
  row.append(button);
  return row;
}

async function explain(text, label, pressed) {
  for (const button of $("ranking").querySelectorAll("button")) {
    button.ariaPressed = button === pressed;
  }
  const pieces = await ask("v1/explain", { text, label }).then(marked, (error) => [error.message]);
  if (!pressed.isConnected || pressed.ariaPressed !== "true") return;
  $("explained").replaceChildren(...pieces);
  $("subject").textContent = label;
  $("why").hidden = false;
}

function marked({ text, spans }) {
  const points = Array.from(text), pieces = []; // offsets count code points, not UTF-16 units
  let done = 0;
  for (const span of [...spans].sort((a, b) => a.start - b.start)) {
    const className = span.weight > 0 ? "toward" : "against";
    const mark = element("mark", span.text, { className, title: span.weight.toFixed(2) });
    mark.style.setProperty("--push", Math.abs(span.weight / spans[0].weight));
    pieces.push(points.slice(done, span.start).join(""), mark);
    done = span.end;
  }
  return [...pieces, points.slice(done).join("")];
}

async function labelFile(file) {
  if (!file) return;
  chosenFile = file;
  const link = $("download"), most = model?.limits.max_body;
  link.hidden = true;
  say("notes", `Labelling ${file.name}…`);
  try {
    if (file.size > most) {
      throw new Error(`${file.name} is past the limit of ${most.toLocaleString("en")} bytes. Use fenlei predict for it.`);
    }
    const options = [...new FormData($("reading"))].filter(([, value]) => value);
    const reply = await call(`v1/file?${new URLSearchParams([["name", file.name], ...options])}`, file);
    URL.revokeObjectURL(link.href);
    link.href = URL.createObjectURL(await reply.blob());
    link.download = decodeURIComponent(reply.headers.get("Content-Disposition").split("''")[1]);
    link.textContent = `Download ${link.download}`;
    link.hidden = false;
    say("notes", JSON.parse(reply.headers.get("Fenlei-Notes")).join("\n"));
    link.click();
  } catch (error) {
    say("notes", error.message, true);
  }
}

const instead = (action) => (event) => {
  event.preventDefault();
  action(event);
};

$("text").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(classify, TYPING_PAUSE_MS);
};
$("lock").onsubmit = instead(describe);
$("reading").onsubmit = instead(() => labelFile(chosenFile));
$("file").onchange = ({ target }) => {
  labelFile(target.files[0]);
  target.value = ""; // so that the same file, mended, can be chosen again
};
document.ondragover = instead(() => $("drop").classList.add("over"));
document.ondragleave = () => $("drop").classList.remove("over");
document.ondrop = (event) => {
  $("drop").classList.remove("over");
  if (event.dataTransfer.files.length) instead(() => labelFile(event.dataTransfer.files[0]))(event);
};
describe();
