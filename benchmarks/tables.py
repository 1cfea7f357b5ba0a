"""The stored results as Markdown tables."""

from collections import Counter
from functools import cache
from string import ascii_uppercase
from typing import Any

from measure import RESULTS, read_results

from fenlei.evaluation.findings import Findings
from fenlei.reports.formats import rounded
from fenlei.reports.study_page import markdown_table as table
from fenlei.reports.study_page import study_markdown
from fenlei.zoo.studies import STUDIES

RIVALS = ("fastText", "TF-IDF + SVM")
HEADLINE_SET = "thucnews-titles"


def called(model: str) -> str:
    return model if model in RIVALS else f"`{model}`"


@cache
def _machines() -> dict[str, str]:
    """Each description of hardware in the results, and its letter."""
    rows = (row for path in RESULTS.glob("*.jsonl") for row in read_results(path.stem))
    return dict(zip(sorted({row["hardware"] for row in rows}), ascii_uppercase, strict=False))


def _machine(row: dict[str, Any]) -> str:
    return _machines()[row["hardware"]]


def _measured_on(*rows: dict[str, Any]) -> str:
    return f"\nMachine {' and '.join(sorted(set(map(_machine, rows))))}.\n"


def hardware() -> str:
    return "".join(f"- Machine {letter}: {found}\n" for found, letter in _machines().items())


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
        _machine(row),
    ]


def rows_of(name: str) -> list[dict[str, Any]]:
    rows = [row for row in read_results("models") if row["set"] == name]
    return sorted(rows, key=lambda row: (row["model"] not in RIVALS, -row["accuracy"]))


def models() -> str:
    headings = (
        *("Model", "Accuracy %", "Training", "vs fastText", "Texts/s", "vs fastText"),
        *("Size MB", "Peak MB", "ECE", "One text", "Machine"),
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
    rows = sorted(results, key=lambda row: row["set"], reverse=True)
    return table(headings, map(cells, rows)) + _measured_on(*rows)


def tasks() -> str:
    results = read_results("tasks")
    rows = ((*item, _machine(row)) for row in results for item in row["figures"].items())
    return table(("What", "Result", "Machine"), rows)


def headline(*headings: str) -> str:
    """Times are shown without their ratios, so only those from fastText's machine."""
    results = rows_of(HEADLINE_SET)
    machine = next(row["hardware"] for row in results if row["model"] == RIVALS[0])
    rows = (model_row(row) for row in results if row["hardware"] == machine)
    return table(headings, ([row[i] for i in (0, 1, 2, 4)] for row in rows))


def distilling() -> str:
    def cells(row: dict[str, Any]) -> list[object]:
        rival = next((key for key in ("fasttext_rate", "teacher_rate") if key in row), None)
        whose = "the teacher's" if rival == "teacher_rate" else "fastText's"
        return [
            row["model"],
            f"{row['accuracy'] * 100:.2f}",
            *(f"{row[key]:.1%}" if key in row else "" for key in ("agreement", "handed_on")),
            rounded(row["rate"]),
            f"{rounded(row['rate'] / row[rival])}× {whose}" if rival else "",
            row.get("size_mb", ""),
        ]

    headings = ("Model", "Accuracy %", "Agreement", "Handed on", "Texts/s", "Rate", "Size MB")
    rows = read_results("distilling")
    return table(headings, map(cells, rows)) + _measured_on(*rows)


def budgets() -> str:
    def cells(row: dict[str, Any]) -> list[object]:
        chosen = next(trial for trial in row["trials"] if trial["outcome"].startswith("chosen"))
        return [
            row["set"],
            chosen["name"],
            f"{row['minutes']} min, {row['threads']}",
            f"{row['seconds'] / row['minutes'] / 60:.0%}",
            *(f"{row[key] * 100:.2f}" for key in ("score", "ngram_score")),
            rounded(chosen["rate"]),
            f"{row['peak_mb']:,}",
            _machine(row),
        ]

    headings = (
        *("Set", "Chosen", "Budget, threads", "Used", "Score %", "`ngram` %"),
        *("Texts/s", "Peak MB", "Machine"),
    )
    rows = sorted(read_results("budgets"), key=lambda row: (-row["minutes"], row["set"]))
    return table(headings, map(cells, rows), left=2)


def routes() -> str:
    found = _serving("routes")

    def cells(kind: str, name: str) -> list[object]:
        crowd, one, bulk = (found[f"{kind}_{load}"] for load in ("crowd", "one", "bulk"))
        return [
            name,
            f"{rounded(crowd)}, {crowd / found['def_crowd']:.1f}×",
            f"{one:.2f} ms",
            f"{rounded(bulk)}, {bulk / found['in_process']:.0%}",
        ]

    kinds = {"fenlei": "`fenlei serve`", "def": "plain route", "async": "plain `async` route"}
    headings = (
        *("Service", "64 clients: texts/s, vs plain", "One client: median"),
        "256 a request: texts/s, vs in-process",
    )
    return table(headings, (cells(*kind) for kind in kinds.items()))


def strain() -> str:
    flood, ray = _serving("overload"), _serving("ray")
    replies = ", ".join(f"{count:,} × {status}" for status, count in flood["outcomes"].items())
    rows = {
        "`bert` at ten times its rate for a minute: replies": replies,
        "Its memory after 20, 40 and 60 s": ", ".join(map(str, flood["memory_mb"])) + " MB",
        "Its slowest `/health`": f"{flood['slowest_health_ms']:.0f} ms",
        "Its rate afterwards, against before": f"{flood['rate_after'] / flood['rate_before']:.0%}",
        f"`textcnn`, {ray['rows']:,} rows to Parquet: a local Ray on two cores; one thread": (
            f"{ray['ray_seconds']:.0f} s; {ray['alone_seconds']:.0f} s"
        ),
    }
    return table(("What", "Result"), rows.items()) + _measured_on(_serving("routes"), flood, ray)


def _serving(task: str) -> dict[str, Any]:
    return next(row for row in read_results("serving") if row["task"] == task)


def sizing() -> str:
    ray, served = _serving("ray"), _serving("routes")
    rates = {
        "`textcnn` over HTTP, one text a request": served["fenlei_crowd"],
        "`textcnn` over HTTP, 256 a request": served["fenlei_bulk"],
        "`textcnn` on Ray, file to file": ray["rows"] / ray["ray_seconds"] / 2,
        **{
            f"{called(row['model'])} in Python": row["rate"]
            for row in rows_of(HEADLINE_SET)
            if row["model"] in ("ngram", "fast")
        },
        **{
            f"{row['model'].removesuffix(' teacher')} in Python": row["rate"]
            for row in read_results("distilling")
            if "student" not in row["model"]
        },
    }
    peak = 3 * 1e9 / 86_400
    rows = (
        (name, rounded(rate), f"{-(-peak // (0.6 * rate)):.0f}") for name, rate in rates.items()
    )
    return table(("Way", "Texts/s for each core", "Cores (estimate)"), rows)


def stored_studies() -> list[Findings]:
    paths = (RESULTS / "studies" / name / "results.json" for name in STUDIES)
    return [Findings.model_validate_json(path.read_bytes()) for path in paths if path.exists()]


def verdicts() -> str:
    kinds = ("confirmed", "contradicted", "within noise", "not tested")
    found = {one.study: [c for s in one.sets for c in s.claims] for one in stored_studies()}

    def cells(name: str) -> list[object]:
        if name not in found:
            claims = sum(len(experiment.claims) for experiment in STUDIES[name].experiments)
            return [f"`{name}` (not run)", 0, 0, 0, claims]
        counts = Counter(claim.verdict for claim in found[name] if not claim.is_ours)
        return [f"`{name}`", *(counts[kind] for kind in kinds)]

    return table(("Study", *(kind.capitalize() for kind in kinds)), map(cells, STUDIES))


def studies() -> str:
    return "\n".join(map(study_markdown, stored_studies()))
