"""What a page may ask to change, and whether that fits what is there now."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, TypeAdapter, ValidationError

from fenlei.errors import some
from fenlei.labelling.corpus import Corpus
from fenlei.labelling.ledger import Ledger
from fenlei.labelling.store import Event
from fenlei.tables.limits import LABELS
from fenlei.web.limits import Limits, Refusal

Id = Annotated[str, Field(min_length=1, max_length=100)]
# An export joins several labels by a bar.
NewName = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^|\n\r\t]*$"
    ),
]


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class _Decision(_Strict):
    id: Id
    labels: list[str] | None
    how: Id = "chosen"
    suggested: list[str] | None = None


class _Change(_Strict):
    request: Id  # the same one again changes nothing, so a page can always retry


class _Decide(_Change):
    action: Literal["decide"]
    decisions: Annotated[list[_Decision], Field(max_length=Limits.max_texts)]


class _Undo(_Change):
    action: Literal["undo"]
    target: Id


class _Add(_Change):
    action: Literal["add"]
    name: NewName


class _Rename(_Change):
    action: Literal["rename"]
    name: str
    to: NewName


class _Remove(_Change):
    action: Literal["remove"]
    name: str


class _Several(_Change):
    action: Literal["several"]
    on: bool


_CHANGE: TypeAdapter[_Change] = TypeAdapter(
    Annotated[_Decide | _Undo | _Add | _Rename | _Remove | _Several, Field(discriminator="action")]
)


def parse_change(body: bytes) -> Event:
    try:
        return _CHANGE.validate_json(body).model_dump()
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        if fault["loc"][-1:] in (("name",), ("to",)):
            message = "A label's name has 1 to 200 characters, with no | and no line break."
            raise Refusal(422, message) from None
        raise Refusal(422, f"{'.'.join(map(str, fault['loc']))[:80]}: {fault['msg']}.") from None


def check_change(event: Event, ledger: Ledger, corpus: Corpus) -> None:
    decisions, action = event.get("decisions", ()), event["action"]
    chosen = [one["labels"] for one in decisions if one["labels"] is not None]
    used = [name for labels in chosen for name in labels]
    if action in ("rename", "remove"):
        used.append(event["name"])
    if gone := sorted(set(used) - ledger.words.keys()):
        raise Refusal(409, f"The label {some(gone)} was renamed or removed. Choose again.")
    if any(one["id"] not in corpus.items for one in decisions):
        raise Refusal(409, "The file no longer has this text. Load the page again.")
    if not ledger.several and any(len(labels) != 1 for labels in chosen):
        raise Refusal(409, "Each text now takes exactly one label. Choose again.")
    if action == "rename" and event["name"] == event["to"]:
        raise Refusal(422, "That is its name already.")
    if action == "add" and len(ledger.words) >= LABELS:
        raise Refusal(422, f"The limit is {LABELS:,} labels. Merge or remove some.")
    if action == "undo" and event["target"] not in ledger.requests:
        raise Refusal(409, "There is no such change to undo.")
    if action == "several" and not event["on"]:
        given = (labels for found in ledger.given.values() for labels in found)
        if any(len(labels) != 1 for labels in (*ledger.labelled().values(), *given)):
            raise Refusal(422, "Some texts have several labels, or none. Change those first.")
