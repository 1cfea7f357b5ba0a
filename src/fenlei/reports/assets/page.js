// What every report does: its language, its long and wide tables, copying and printing.
// A page's scripts are joined into one module, after elements.js.

const FOLDED_ROWS = 20, PRINTED_WIDTH = 690;

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const number = (value) => value.toLocaleString("en");
let isChinese = navigator.language.startsWith("zh");
const say = (english, chinese) => (isChinese ? chinese : english);
const phrase = (english, chinese) => {
  const node = element("span", {}, say(english, chinese));
  Object.assign(node.dataset, { en: english, zh: chinese });
  return node;
};

/** On a phone a wide table has no headings, so each cell shows its own. */
function nameCells(table) {
  const headings = all("th", table).map((heading) => heading.textContent);
  for (const cell of all("td", table)) cell.dataset.heading = headings[cell.cellIndex];
}

function translate() {
  document.documentElement.lang = say("en", "zh-CN");
  for (const node of all("[data-zh]")) node.textContent = say((node.dataset.en ??= node.textContent), node.dataset.zh);
  for (const node of all("[data-zh-label]")) {
    node.setAttribute("aria-label", say((node.dataset.enLabel ??= node.getAttribute("aria-label")), node.dataset.zhLabel));
  }
  all("table.wide").forEach(nameCells);
}

$("language").onclick = () => {
  isChinese = !isChinese;
  translate();
  all(".list").forEach((list) => list.redraw?.());
};

for (const table of all("table:not(#matrix)")) {
  const rows = table.tBodies[0].rows.length;
  if (rows <= FOLDED_ROWS + 5) continue;
  const button = element("button.quiet", {}, phrase(`Show all ${number(rows)}`, `显示全部 ${number(rows)} 行`));
  button.onclick = () => (table.classList.remove("folded"), button.remove());
  table.classList.add("folded");
  table.after(button);
}

// Unlike navigator.clipboard, this also works on a page that is served without HTTPS.
for (const button of all("[data-copy]")) {
  const [ready, done] = [button.firstChild, phrase("Copied", "已复制")];
  button.onclick = () => {
    getSelection().selectAllChildren(button.parentNode.querySelector(button.dataset.copy));
    if (!document.execCommand("copy")) return;
    fill(button, done);
    translate();
    setTimeout(() => (fill(button, ready), translate()), 1500);
  };
}

$("matrix")?.style.setProperty("--fit", Math.min(1, PRINTED_WIDTH / $("matrix").offsetWidth));
addEventListener("beforeprint", () => all("details").forEach((details) => (details.open = true)));
