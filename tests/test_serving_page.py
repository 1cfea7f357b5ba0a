"""The service's page, in a real browser."""

import csv

import pytest
from corpus import TEST, TRAIN, as_csv, write
from playwright.sync_api import expect
from services import service

import fenlei

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def marked_model():
    return fenlei.train((TRAIN[0], [label.replace("体育", MARKUP) for label in TRAIN[1]]), "ngram")


@pytest.fixture
def opened(page, marked_model):
    with service(marked_model, max_body=20_000) as client:
        page.goto(str(client.base_url))
        expect(page.locator("#model")).to_contain_text("6 labels")
        yield page


def test_typing_shows_probabilities_and_spans_and_text_stays_text(opened, marked_model):
    text = f"😀😀{MARKUP}主队加时赛逆转夺冠</script>"
    opened.fill("#text", text)
    expect(opened.locator("#explained")).to_have_text(text)
    top = marked_model.answers([text], top_k=6)[0].top
    rows = opened.locator("#ranking li").all_text_contents()
    assert rows == [f"{label}{score:.1%}" for label, score in top] and top[0][0] == MARKUP
    for place, (label, _) in enumerate(top[:2]):
        opened.locator("#ranking button").nth(place).click()
        expect(opened.locator("#subject")).to_have_text(label)
        spans = sorted(marked_model.explain(text, label=label).spans, key=lambda span: span.start)
        toward = opened.locator("#explained .toward").all_text_contents()
        assert toward == [span.text for span in spans if span.weight > 0]
    assert opened.locator("img").count() == 0
    opened.fill("#text", "ᚠᚢ")
    expect(opened.locator("#answer")).to_contain_text("No answer")


def test_a_dropped_file_downloads_labelled(opened, marked_model):
    content = list(as_csv([("编号", "标题"), *enumerate(TEST[0])]).encode("gbk"))
    transfer = opened.evaluate_handle(
        """bytes => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], "新闻.csv"));
            return transfer;
        }""",
        content,
    )
    with opened.expect_download() as download:
        opened.dispatch_event("#drop", "drop", {"dataTransfer": transfer})
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [row["label"] for row in rows] == marked_model.predict(TEST[0])
    assert download.value.suggested_filename == "新闻-labelled.csv"
    expect(opened.locator("#notes")).to_contain_text("标题")


@pytest.mark.parametrize(("content", "words"), [(b"PK\3\4", "bad.csv"), (b"a" * 20_001, "limit")])
def test_a_file_that_cannot_be_labelled_says_why(opened, tmp_path, content, words):
    opened.set_input_files("#file", write(tmp_path / "bad.csv", content))
    expect(opened.locator("#notes.fault")).to_contain_text(words)
    expect(opened.locator("#download")).to_be_hidden()


def test_it_fits_a_phone(opened):
    opened.set_viewport_size({"width": 320, "height": 640})
    opened.fill("#text", "主队" + "x" * 300)
    opened.click("summary")
    expect(opened.locator("#explained")).to_be_visible()
    assert opened.evaluate("document.documentElement.scrollWidth") <= 320


def test_it_asks_for_the_key(page, ngram):
    with service(ngram, key="钥匙") as client:
        page.goto(str(client.base_url))
        page.fill("#text", "主队加时赛逆转夺冠")
        page.fill("#key", "钥匙")
        page.press("#key", "Enter")
        expect(page.locator("#answer")).to_have_text("体育")
        expect(page.locator("#lock")).to_be_hidden()
