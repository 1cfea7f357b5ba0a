// Trying a text: the answer, every label's probability, and the evidence on any of them.
import { $, element, fill, marked } from "./elements.js";
import { say } from "./language.js";
import { ask } from "./requests.js";
import { busy, describe, fault, model, withKey } from "./service.js";

const TYPING_PAUSE_MS = 250;
const TIMEOUT_MS = 60_000; // an encoder is slow to explain a text
const FEW_LABELS = 8; // more get a field to find them by

let typing, text, turn;

const share = (score) => `${(100 * score).toFixed(1)}%`;
const levels = (path) => (model.hierarchy ? path.split(model.hierarchy) : [path]);
const shown = (path) => levels(path).join(" › ");

/** One request at a time has the say. A later one cancels it, and its outcome is dropped. */
async function attempt(node, headline, request, draw, retry) {
  turn?.abort();
  const { signal } = (turn = new AbortController());
  fill($("fault"));
  fill($("waiting"), busy("asking"));
  node.ariaBusy = true;
  const post = (route, body) => withKey(() => ask(route, { body, signal, timeout: TIMEOUT_MS }));
  const { reply, error } = await request(post).then((reply) => ({ reply }), (error) => ({ error }));
  if (signal.aborted) return;
  fill($("waiting"));
  node.ariaBusy = false;
  node.hidden = !reply;
  if (error) fill($("fault"), fault(headline, error, retry));
  else if (reply) draw(reply);
}

export function classify() {
  const typed = $("text").value.toWellFormed();
  async function request(post) {
    await describe();
    if (typed.trim()) return (await post("v1/predict", { texts: [typed], top_k: model.paths.length })).answers[0];
  }
  return attempt($("result"), "notAnswered", request, (answer) => drawAnswer(typed, answer), classify);
}

function drawAnswer(typed, { label, labels = label === null ? [] : [label], top }) {
  text = typed;
  const tags = labels.map((name) => element("span.tag", {}, shown(name)));
  const given = [element("span.soft", {}, say("answer")), tags.length ? tags : element("span.tag.plain", {}, say("noLabel"))];
  fill($("answer"), top.length ? given : say("unread"));
  fill($("ranking"), top.map((ranked) => rankedRow(ranked, labels)), element("li.soft.none", {}, say("noMatch")));
  $("detail").hidden = !top.length;
  $("find").hidden = top.length <= FEW_LABELS;
  narrow();
  if (top.length) explain(labels[0] ?? top[0].label);
}

function rankedRow({ label, score }, given) {
  const name = element(given.includes(label) ? "span.given" : "span", {}, shown(label));
  const parts = [name, element("i", { "--share": share(score) }), element("data", {}, share(score))];
  return element("li", {}, element("button", { value: label, onclick: () => explain(label) }, parts));
}

function narrow() {
  const wanted = $("find").hidden ? "" : $("find").value.trim().toLowerCase();
  const holds = (label) => `${label}\n${shown(label)}`.toLowerCase().includes(wanted);
  const buttons = [...$("ranking").querySelectorAll("button")];
  for (const button of buttons) button.parentNode.hidden = !holds(button.value);
  $("ranking").lastChild.hidden = buttons.some((button) => holds(button.value));
}

function explain(label) {
  if ($("result").ariaBusy === "true") return; // these labels belong to an earlier text
  for (const button of $("ranking").querySelectorAll("button")) button.ariaPressed = button.value === label;
  async function request(post) {
    const most = model.limits.explained_characters;
    if (Array.from(text).length > most) throw new Error(say("tooLong", { most }));
    return post("v1/explain", { text, label });
  }
  attempt($("why"), "notExplained", request, drawExplanation, () => explain(label));
}

function drawExplanation({ label, score, spans }) {
  const points = Array.from(text), pieces = []; // offsets count code points, not UTF-16 units
  let done = 0;
  for (const span of spans.toSorted((a, b) => a.start - b.start)) {
    pieces.push([points.slice(done, span.start).join(""), 0], [span.text, span.weight / Math.abs(spans[0].weight)]);
    done = span.end;
  }
  fill($("explained"), marked([...pieces, [points.slice(done).join(""), 0]]));
  fill($("subject"), element("span.soft", {}, say("evidence")), trail(label), element("span.soft", {}, share(score)));
}

/** In a hierarchy, each parent of a label is a way to the evidence on that parent. */
const trail = (label) =>
  levels(label).map((name, depth, all) => {
    if (depth === all.length - 1) return element("b", {}, name);
    const path = all.slice(0, depth + 1).join(model.hierarchy).trim();
    return model.paths.includes(path) && [element("button.quiet", { onclick: () => explain(path) }, name), "›"];
  });

$("find").oninput = narrow;
$("text").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(classify, TYPING_PAUSE_MS);
};
