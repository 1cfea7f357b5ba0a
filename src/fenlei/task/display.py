"""The pieces from which a result shows itself in a notebook.

Each function escapes the plain strings that it is given. Styles are inline, so none reaches the
notebook, and colours are translucent, so they suit its light and dark themes alike.
"""

from collections.abc import Iterable, Sequence
from html import escape

_MOST_ROWS = 30
_CELL = "padding:3px 10px;border-bottom:1px solid #8884;text-align:"
_WORDS, _FIGURES = "left;overflow-wrap:break-word", "right;white-space:nowrap"


class Html(str):
    """Text that is already markup."""


def _tag(name: str, style: str, *content: str, more: str = "") -> Html:
    inside = "".join(part if isinstance(part, Html) else escape(part) for part in content)
    inside = inside.encode(errors="backslashreplace").decode()  # half an emoji cannot be sent
    return Html(f'<{name} style="{style}"{more}>{inside}</{name}>')


def card(title: str, *parts: str) -> str:
    # Without these classes, MathJax would typeset what stands between a text's dollar signs.
    plain = ' class="tex2jax_ignore mathjax_ignore"'
    return str(_tag("div", "line-height:1.5", paragraph(strong(title)), *parts, more=plain))


def paragraph(*content: str) -> Html:
    return _tag("p", "margin:6px 0;white-space:pre-wrap;overflow-wrap:anywhere", *content)


def strong(text: str) -> Html:
    return _tag("b", "font-weight:600", text)


def marked(text: str, push: float) -> str:
    """`push` is from -1, against, to 1, toward."""
    colour = "31 122 219" if push > 0 else "226 110 22"
    style = f"background:rgb({colour}/{0.15 + 0.35 * abs(push):.2f})"
    style += ";text-decoration:underline dotted" * (push < 0)
    return _tag("span", style, text) if push else text


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], words: int = 1) -> Html:
    """The first `words` columns hold words, and the rest figures. Without rows, it is empty."""

    def line(name: str, cells: Sequence[str]) -> Html:
        styles = [_CELL + (_WORDS if place < words else _FIGURES) for place in range(len(cells))]
        return _tag("tr", "", *(_tag(name, *cell) for cell in zip(styles, cells, strict=True)))

    if not (rows := list(rows)):
        return Html()
    head = _tag("thead", "", line("th", headings))
    body = _tag("tbody", "", *(line("td", row) for row in rows[:_MOST_ROWS]))
    rest = paragraph(f"And {len(rows) - _MOST_ROWS:,} more.") if len(rows) > _MOST_ROWS else ""
    grid = _tag("table", "margin:6px 0 12px;border-collapse:collapse;table-layout:auto", head, body)
    return _tag("div", "overflow-x:auto", grid, rest)
