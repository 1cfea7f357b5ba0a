"""Write the results into the docs: `python benchmarks/render.py`.

A page asks for a table with `<!-- results NAME -->` and `<!-- end -->` on lines of their own.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from measure import RESULTS, read_results

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "README.zh.md", *sorted(ROOT.glob("docs/**/*.md"))]
RIVALS = ("fastText", "TF-IDF + SVM")
HEADLINE_SET = "thucnews-titles"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    rule = ["---", *["--:"] * (len(headings) - 1)]
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (headings, rule, *rows))


def rounded(value: float) -> str:
    """Two significant digits, which is all that a timing here can support."""
    return f"{float(f'{value:.2g}'):,g}" if value < 1e6 else f"{round(value, -5):,.0f}"


def called(model: str) -> str:
    return model if model in RIVALS else f"`{model}`"


def model_row(row: dict[str, Any]) -> list[object]:
    return [
        called(row["model"]),
        f"{row['accuracy'] * 100:.2f}",
        f"{rounded(row['train_seconds'])} s",
        f"{rounded(row['train_seconds'] / row['fasttext_seconds'])}×",
        rounded(row["rate"]),
        "1×" if row["model"] == RIVALS[0] else f"{rounded(row['rate'] / row['fasttext_rate'])}×",
        row["size_mb"],
        f"{row['peak_mb']:,}",
        f"{row['ece']:.3f}" if "ece" in row else "not measured",
        f"{row['one_text_seconds']:.2f} s" if "one_text_seconds" in row else "not measured",
    ]


def rows_of(name: str) -> list[dict[str, Any]]:
    rows = [row for row in read_results("models") if row["set"] == name]
    return sorted(rows, key=lambda row: (row["model"] not in RIVALS, -row["accuracy"]))


def models() -> str:
    headings = (
        *("Model", "Accuracy %", "Training", "vs fastText", "Texts/s", "vs fastText"),
        *("Size MB", "Peak MB", "ECE", "One text"),
    )
    names = sorted({row["set"] for row in read_results("models")})
    return "\n".join(
        f"### {name}\n\n{table(headings, map(model_row, rows_of(name)))}"
        for name in sorted(names, key=lambda name: name != HEADLINE_SET)
    )


def pretrained() -> str:
    results = read_results("pretrained")

    def cells(row: dict[str, Any]) -> list[object]:
        beside = {other["model"]: other for other in results if other["set"] == row["set"]}
        start = [f"`{row['model']}`", row["set"], row["encoder"].rpartition("/")[2], row["epochs"]]
        seconds, rate = row.get("train_seconds"), row.get("rate")
        figures = [
            f"{row['accuracy'] * 100:.2f}",
            seconds
            and f"{rounded(seconds)} s, {rounded(seconds / beside['plain']['train_seconds'])}×",
            rate and f"{row['epoch_seconds'] / beside['bert']['epoch_seconds']:.2f}×",
            rate and f"{rounded(rate)}, {rounded(rate / row['plain_rate'])}×",
            rate and f"{row['size_mb']:.0f}, {'int8' if row['int8'] else 'float32'}",
            seconds and f"{row['peak_mb']:,}",
        ]
        return [*start, *(figure or "not measured" for figure in figures)]

    headings = (
        *("Model", "Set", "Encoder", "Epochs", "Accuracy %", "Training, vs plain"),
        *("Epoch vs `bert`", "Texts/s, vs transformers", "Size MB", "Peak MB"),
    )
    return table(headings, map(cells, sorted(results, key=lambda row: row["set"], reverse=True)))


def tasks() -> str:
    rows = (item for row in read_results("tasks") for item in row["figures"].items())
    return table(("What", "Result"), rows)


def headline(*headings: str) -> str:
    rows = map(model_row, rows_of(HEADLINE_SET))
    return table(headings, ([row[i] for i in (0, 1, 2, 4)] for row in rows))


def hardware() -> str:
    rows = (row for path in RESULTS.glob("*.jsonl") for row in read_results(path.stem))
    return "".join(f"- {machine}\n" for machine in sorted({row["hardware"] for row in rows}))


BLOCKS = {
    "models": models,
    "pretrained": pretrained,
    "tasks": tasks,
    "hardware": hardware,
    "headline": lambda: headline("Model", "Accuracy %", "Training", "Texts per second"),
    "headline-zh": lambda: headline("模型", "准确率 %", "训练用时", "每秒文本数"),
}


def render(page: str) -> str:
    marked = re.compile(r"(<!-- results (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
    return marked.sub(lambda found: found[1] + BLOCKS[found[2]]() + found[3], page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(render(path.read_text(encoding="utf-8")), encoding="utf-8")
