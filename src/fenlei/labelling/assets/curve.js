// The learning curve: accuracy against the number of labels, with its interval as a band.
import { drawing } from "./elements.js";
import { number, percent, say } from "./language.js";

const WIDTH = 260, HEIGHT = 124, LEFT = 36, RIGHT = 254, TOP = 8, BOTTOM = 104;

export function curve(points) {
  const first = points[0], last = points.at(-1), counts = points.map(({ labels }) => labels);
  const least = Math.min(...counts), most = Math.max(...counts);
  const floor = Math.min(0.8, Math.floor(5 * Math.min(...points.map(({ low }) => low))) / 5);
  const x = (labels) => LEFT + ((RIGHT - LEFT) * (labels - least)) / (most - least || 1);
  const y = (share) => BOTTOM - ((BOTTOM - TOP) * (share - floor)) / (1 - floor);
  const along = (field) => points.map((point) => `${x(point.labels)},${y(point[field])}`);
  const text = (words, x, y, anchor) => drawing("text", { x, y, "text-anchor": anchor }, words);
  const summary = say("curve", { first: percent(first.accuracy), from: first.labels, last: percent(last.accuracy), to: last.labels });
  return drawing("svg", { id: "curve", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": summary },
    [floor, (floor + 1) / 2, 1].map((share) => [
      drawing("line", { x1: LEFT, x2: RIGHT, y1: y(share), y2: y(share) }),
      text(percent(share), LEFT - 5, y(share) + 4, "end"),
    ]),
    drawing("polygon", { points: [...along("high"), ...along("low").reverse()].join(" ") }),
    drawing("polyline", { points: along("accuracy").join(" ") }),
    drawing("circle", { cx: x(last.labels), cy: y(last.accuracy), r: 3.5 }),
    text(number(least), LEFT, HEIGHT - 4, "start"),
    text(say("labelCount", { count: most }), RIGHT, HEIGHT - 4, "end"));
}
