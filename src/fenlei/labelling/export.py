"""The file's rows with their labels filled in, and who gave each."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fenlei.errors import FenleiError
from fenlei.inference.model import Model
from fenlei.labelling.corpus import Corpus, Labels, key_of
from fenlei.tables.copies import write_copy
from fenlei.tables.names import MODEL, PERSON
from fenlei.tables.table import Row
from fenlei.tables.writers import Record, holds_lists

_KEPT_ENDINGS = (".tsv", ".jsonl", ".json", ".parquet", ".xlsx")


def export_name(corpus: Corpus) -> str:
    """In the file's own format, where that can be written."""
    path, ending = corpus.path.resolve(), corpus.path.suffix.lower()
    ending = ".xlsx" if ending in (".xls", ".xlsm") else ending
    return f"{path.stem}.labelled{ending if ending in _KEPT_ENDINGS else '.csv'}"


def write_export(
    output: Path, corpus: Corpus, labelled: dict[int, Labels], several: bool, model: Model | None
) -> None:
    if corpus.roles.table.sheet and not corpus.is_on_disk:
        raise FenleiError(
            f"{corpus.path.name} has changed since it was opened. Start the app again, which keeps "
            "your decisions, and then export it."
        )
    found = {item: (labels, PERSON) for item, labels in labelled.items()}
    if model:
        rest = [item for item in range(len(corpus.texts)) if item not in found]
        for item, guess in zip(rest, model.predict(corpus.texts[n] for n in rest), strict=True):
            if guess:
                found[item] = (guess,) if isinstance(guess, str) else tuple(guess), MODEL
    as_list = several and holds_lists(output)

    def rows() -> Iterator[tuple[Row, Record]]:
        for row in corpus.rows:
            item = corpus.items.get(key_of(corpus.roles.text_of(row)), -1)
            labels, source = found.get(item, ((), None))
            cell = list(labels) if as_list else "|".join(labels)
            yield row, {"label": cell if source else None, "label_source": source}

    added: dict[str, Any] = {"label": [""] if as_list else "", "label_source": ""}
    write_copy(output, corpus.roles, added, rows(), prefix="final_")
