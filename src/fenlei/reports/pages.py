"""Self-contained HTML pages. Every value is escaped, so users' text stays text."""

from pathlib import Path
from typing import Any

import jinja2

from fenlei.errors import respell
from fenlei.evaluation.comparison import Comparison
from fenlei.files import write_text
from fenlei.reports import formats
from fenlei.reports.charts import Axis, Chart, Point


def plain_message(message: str) -> str:
    """A page does not know which front end its reader uses, so it names options in plain words."""
    return respell(message, lambda name, value: f"{name.replace('_', ' ')} {value or ''}".strip())


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("fenlei.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
_TEMPLATES.filters |= {
    "percent": "{:.1%}".format,
    "number": "{:,}".format,
    "message": plain_message,
}


def write_page(path: Path, template: str, **values: Any) -> None:
    write_text(path, _TEMPLATES.get_template(template).render(values))


def write_comparison(path: Path, comparison: Comparison) -> None:
    points = [
        Point(
            model.texts_per_second,
            model.accuracy.mean,
            f"{model.name}: {model.accuracy.mean:.2%}",
            (min(model.accuracy.runs), max(model.accuracy.runs)),
            model.name,
        )
        for model in comparison.models
    ]
    runs = [value for model in comparison.models for value in model.accuracy.runs]
    room = [max(0, min(runs) - 0.004), min(1, max(runs) + 0.004)]
    chart = Chart(
        Axis.logarithmic("texts per second", [point.x for point in points]),
        Axis.linear("accuracy", room, percent=True),
        {"": points},
        lines=False,
        width=460,
        height=300,
    )
    differences = list(map(formats.difference_row, comparison.differences))
    write_page(
        path,
        "comparison.html",
        comparison=comparison,
        differences=differences,
        chart=chart,
        formats=formats,
    )
