// The texts that two models answer differently. `changed` is from comparison.py.

const columns = [labelsColumn(["true", "真实标签"], "truth"), labelsColumn(["old", "旧模型"], "before"), labelsColumn(["new", "新模型"], "after")];

for (const [name, { rows, total, room }] of Object.entries(changed)) {
  const items = rows.map(([file, line, text, truth, before, after]) => ({ file, line, text, truth, before, after }));
  if (total) showList($(name).querySelector(".list"), { name, items, columns, total, room });
}
