"""The file of suspects can be joined back to the input, whatever its form."""

import json
import shutil

import pandas as pd
import pytest
from corpus import ROWS, as_csv, write

import fenlei

LABELS = sorted({label for _, label in ROWS})
CHANGED = range(0, 300, 30)
RECORDS = [
    {"id": f"n{n}", "text": text, "label": LABELS[LABELS.index(label) - (n in CHANGED)]}
    for n, (text, label) in enumerate(ROWS)
]
RECORDS += [record | {"id": f"copy-{record['id']}"} for record in RECORDS[:300:30]]


def table(path, records):
    return write(path, as_csv([list(records[0]), *(record.values() for record in records)]))


def suspects_of(data, tmp_path):
    found = fenlei.check(data, suspects=tmp_path / "suspects.jsonl").suspects
    lines = (tmp_path / "suspects.jsonl").read_text("utf-8").splitlines()
    assert len(lines) == len(found) > 5
    return list(map(json.loads, lines))


FORMS = {
    "csv": lambda home: table(home / "a.csv", RECORDS),
    "json on one line": lambda home: write(home / "a.json", json.dumps(RECORDS)),
    "splits": lambda home: table(home / "data/train.csv", RECORDS).parent,
    "several files": lambda home: [
        table(home / "a.csv", RECORDS[:300]),
        table(home / "b.csv", RECORDS[300:]),
    ],
    "zip": lambda home: shutil.make_archive(home / "a", "zip", FORMS["splits"](home)),
    "frame": lambda home: pd.DataFrame(RECORDS),
    "frames by split": lambda home: {"train": pd.DataFrame(RECORDS)},
    "unlabelled copies": lambda home: table(
        home / "a.csv", [record | {"id": "blank", "label": ""} for record in RECORDS[:99]] + RECORDS
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_suspect_has_its_own_rows_columns(tmp_path, form):
    for one in suspects_of(FORMS[form](tmp_path), tmp_path):
        assert list(one)[:7] == ["text", "label", "suggested", "score", "file", "line", "row"]
        assert [one["id"], one["input_text"], one["input_label"]] == [
            *RECORDS[one["row"] - 1].values()
        ]


def test_class_folders_name_each_suspects_file(tmp_path):
    for record in RECORDS:
        write(tmp_path / "data" / record["label"] / f"{record['id']}.txt", record["text"])
    for one in suspects_of(tmp_path / "data", tmp_path):
        assert (tmp_path / "data" / one["input_file"]).read_text("utf-8") == one["text"]
        assert one["file"].endswith(one["input_file"])


def test_lists_have_no_other_columns(tmp_path):
    pairs = tuple([record[name] for record in RECORDS] for name in ("text", "label"))
    assert len(suspects_of(pairs, tmp_path)[0]) == 7
