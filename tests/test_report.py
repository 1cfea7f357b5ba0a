import json

import numpy as np
import pytest
from corpus import TEST, TRAIN, tsv, write

import fenlei

ATTACK = "</script><script>alert(1)</script><img src=x onerror=alert(2)>"


def test_cells_open_their_examples_and_markup_stays_text(tmp_path, page):
    labels = [label.replace("体育", ATTACK) for label in TRAIN[1]]
    model = fenlei.train((TRAIN[0], labels), "ngram")
    texts = [f"主队加时赛夺冠，球迷球员教练庆祝联赛冠军{ATTACK}", "股市大涨", "", "明天下雨\ud800"]
    with pytest.warns(fenlei.FenleiWarning, match="'天气'"):
        fenlei.evaluate(
            model, (texts, ["财经", "财经", "财经", "天气"]), report=tmp_path / "r.html"
        )
    page.goto((tmp_path / "r.html").as_uri())
    assert "25.0%" in page.inner_text(".cards") and "not trained on '天气'" in page.inner_text(
        ".note"
    )
    assert texts[0] in page.locator("#mistakes td.text").all_inner_texts()
    assert page.locator("#mistakes mark.toward").count()
    page.click(f"#matrix button[value='{model.labels.index('财经')},0']")
    assert page.inner_text("dialog h2") == f"财经, answered {ATTACK}"
    assert page.locator("dialog td.text").all_inner_texts() == texts[:1]
    assert page.locator("img").count() == 0


def test_a_network_report_has_every_chart_and_fits_a_phone(textcnn_folder, tmp_path, page):
    fenlei.evaluate(textcnn_folder, TEST, report=tmp_path / "r.html", target_precision=0.8)
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((tmp_path / "r.html").as_uri())
    assert [svg.get_attribute("aria-label") for svg in page.locator("svg").all()] == [
        "precision by share answered",
        "accuracy by score",
        "accuracy by characters",
        "dev accuracy by epoch",
        "loss by epoch",
    ]
    assert "aims at 80% precision" in page.inner_text("main")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_hundred_classes_and_long_wrong_texts_stay_small(tmp_path):
    rng = np.random.default_rng(0)
    marks = [chr(0x5000 + 7 * n) for n in range(100)]
    model = fenlei.train(
        ([m * 2 + str(n) for m in marks for n in range(5)], np.repeat(marks, 5)), "ngram"
    )
    texts = [mark * 300 for mark in rng.choice(marks, 10_000)]
    fenlei.evaluate(model, (texts, rng.choice(marks, 10_000)), report=tmp_path / "r.html")
    assert (tmp_path / "r.html").stat().st_size < 3_000_000


@pytest.mark.parametrize("text", ["", "主队夺冠"])
def test_a_single_row_makes_a_report(model, tmp_path, text):
    fenlei.evaluate(model, ([text], ["体育"]), report=tmp_path / "r.html", target_precision=0.9)
    assert "nan" not in (tmp_path / "r.html").read_text("utf-8").replace("Unanswered", "")


def test_the_printed_threshold_is_one_that_predict_takes(cli, ngram_folder, tmp_path):
    labels = [label if row % 9 else "娱乐" for row, label in enumerate(TEST[1])]
    write(tmp_path / "t.tsv", tsv(zip(TEST[0], labels, strict=True)))
    flags = ("evaluate", ngram_folder, "t.tsv", "--target-precision")
    found = json.loads(cli(*flags, 0.75, "--json").out)["threshold"]
    assert f"--min-score {found['min_score']:.6f} " in cli(*flags, 0.75).out
    assert "No --min-score" in cli(*flags, 0.999).out
    assert cli(*flags, 98).refused("such as 0.98")
    assert cli("evaluate", ngram_folder, "t.tsv", "--report", "t.tsv").refused(".html")
