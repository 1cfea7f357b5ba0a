import csv
import datetime
import json

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from corpus import as_csv, write

import fenlei
from fenlei.tables.opening import open_table
from fenlei.tables.options import ReadOptions
from fenlei.tables.table import cell_text
from fenlei.tables.writers import write_table

ROWS = [
    ["007", "主队\r\n夺冠\x0b_x0041_"],
    ["12345678901234567890", ""],
    ["9", '股市"大涨",\t基金'],
]


@pytest.mark.parametrize("ending", ["csv", "tsv", "jsonl", "xlsx", "parquet"])
def test_every_format_keeps_the_columns_and_the_order(ngram, tmp_path, ending):
    source = write(tmp_path / "in.csv", as_csv([["id", "标题"], *ROWS]))
    fenlei.predict_file(ngram, source, tmp_path / f"out.{ending}")
    with open_table(tmp_path / f"out.{ending}", ReadOptions(), labelled=False) as table:
        rows = [list(map(cell_text, cells)) for _, cells in table.rows]
    assert table.columns == ["id", "标题", "label", "score"]
    assert [row[:2] for row in rows] == ROWS
    assert [row[2] for row in rows] == ["体育", "", "财经"]


@pytest.mark.parametrize("ending", ["csv", "tsv", "jsonl", "xlsx", "parquet"])
def test_half_an_emoji_is_written_as_its_escape(ngram, tmp_path, ending):
    source = write(tmp_path / "in.jsonl", json.dumps({"text": "主队夺冠\ud83d", "\ud83d": 1}))
    fenlei.predict_file(ngram, source, tmp_path / f"out.{ending}")
    with open_table(tmp_path / f"out.{ending}", ReadOptions(), labelled=False) as table:
        ((_, (text, _, label, _)),) = table.rows
    assert label == "体育"
    assert (text, table.columns[1]) in [("主队夺冠" + half, half) for half in ("\ud83d", r"\ud83d")]


def test_a_workbook_holds_no_formula(ngram, tmp_path):
    source = write(tmp_path / "in.txt", "=1+1\n#N/A\n")
    fenlei.predict_file(ngram, source, tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [("=1+1", "s"), ("#N/A", "s")]


def test_a_text_too_long_for_excel_is_refused(ngram, tmp_path):
    source = write(tmp_path / "in.txt", "涨" * 40_000)
    with pytest.raises(fenlei.FenleiError, match="32,767"):
        fenlei.predict_file(ngram, source, tmp_path / "out.xlsx")
    assert list(tmp_path.iterdir()) == [source]


def test_parquet_keeps_its_types(ngram, tmp_path):
    columns = {
        "n": pa.array([None, 2], pa.int8()),
        "day": [datetime.date(2024, 1, 2)] * 2,
        "kw": [["a"], []],
    }
    table = pa.table(columns | {"text": [None, "主队夺冠"]})
    pq.write_table(table, tmp_path / "in.parquet")
    fenlei.predict_file(ngram, tmp_path / "in.parquet", tmp_path / "out.parquet")
    written = pq.read_table(tmp_path / "out.parquet")
    assert written.select(table.column_names).equals(table)
    assert written["label"].to_pylist() == [None, "体育"]


def test_a_key_that_comes_late_is_kept_or_named(ngram, tmp_path):
    source = write(tmp_path / "in.jsonl", '{"text": "涨"}\n' * 6000 + '{"text": "涨", "late": 1}\n')
    fenlei.predict_file(ngram, source, tmp_path / "out.jsonl")
    assert json.loads((tmp_path / "out.jsonl").read_text("utf-8").splitlines()[-1])["late"] == 1
    with pytest.warns(fenlei.FenleiWarning, match="'late'"):
        fenlei.predict_file(ngram, source, tmp_path / "out.csv")


def test_only_what_could_run_gets_an_apostrophe(tmp_path):
    plain = [
        "-3.5%",
        "-",
        "+",
        "--",
        "+/-",
        "=",
        "-1,200.50",
        "-¥5",
        "+3e-5",
        "-5℃",
        "-3分",
        "\t007",
    ]
    live = [
        "=1+1",
        "-1+1",
        "+A1",
        "@SUM(1)",
        "-cmd|x!A0",
        "-2+f()",
        '=""',
        "\t=1",
        " \r-x",
        "-1\n+1",
    ]
    write_table(tmp_path / "a.csv", ["text"], ({"text": text} for text in plain + live))
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [text for (text,) in csv.reader(file)][1:] == plain + [f"'{text}" for text in live]


def test_an_output_that_is_open_in_excel_is_named(ngram, tmp_path, monkeypatch):
    def locked(staged, target):
        raise PermissionError(13, "Access is denied")

    source, output = write(tmp_path / "in.txt", "主队夺冠"), write(tmp_path / "out.csv", "old")
    monkeypatch.setattr(type(output), "replace", locked)
    with pytest.raises(fenlei.FenleiError, match=r"out\.csv.*open in Excel.*Close it"):
        fenlei.predict_file(ngram, source, output)
    assert output.read_text() == "old" and sorted(tmp_path.iterdir()) == [source, output]


def test_a_batchs_long_ids_are_kept_or_refused(ngram):
    ids, predictor = [2**60 + 1, None], fenlei.BatchPredictor(ngram)
    table = pa.table({"id": ids, "text": ["涨", "跌"]})
    assert predictor(table)["id"].equals(table["id"])
    for kinds in (pd.ArrowDtype, {pa.int64(): pd.Int64Dtype()}.get):
        assert predictor(table.to_pandas(types_mapper=kinds))["id"].tolist() == ids
    with pytest.raises(fenlei.FenleiError, match='batch_format="pyarrow"'):
        predictor({name: table[name].to_numpy() for name in table.column_names})
