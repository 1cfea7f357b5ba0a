"""Results in a notebook."""

import pytest
from corpus import ROWS

import fenlei

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    labels = [HOSTILE if label == "体育" else label for _, label in ROWS]
    labels[::40] = labels[-1:] * len(labels[::40])
    texts = [text for text, _ in ROWS]
    texts[:2] = ["</td><script>alert(2)</script>主队夺冠"] * 2
    train, test = (texts[::2] + texts[:1], labels[::2] + labels[:1]), (texts[1::2], labels[1::2])
    home = tmp_path_factory.mktemp("notebook")
    model = fenlei.train(train, "ngram", home / "model")
    return {
        "evaluation": fenlei.evaluate(model, test, target_precision=0.9),
        "check": fenlei.check((texts, labels)),
        "comparison": fenlei.compare(train, [home / "model"], home / "out", seeds=1, test=test),
        "explanation": model.explain(texts[0] + "，股市$1和$2\ud83d", label=HOSTILE),
        "no answer": model.explain(""),
    }


@pytest.mark.filterwarnings("ignore::fenlei.FenleiWarning")
@pytest.mark.parametrize("width", [900, 390])
def test_results_show_as_text_and_leave_the_notebook_alone(results, page, width, tmp_path):
    page.set_viewport_size({"width": width, "height": 800})
    cells = (f'<section id="{name}">{one._repr_html_()}</section>' for name, one in results.items())
    page.set_content("<!doctype html>" + "<hr>".join(cells))
    page.screenshot(path=tmp_path / "notebook.png", full_page=True)
    assert page.locator("script, style, link, img").count() == 0
    assert page.locator("body > section").count() == len(results)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    shown = {name: page.locator(f'[id="{name}"]').inner_text() for name in results}
    assert all(HOSTILE in shown[name] for name in ("evaluation", "check", "explanation"))
    assert f"{results['evaluation'].accuracy:.2%}" in shown["evaluation"]
    assert results["check"].suspects[0].text in shown["check"]
    assert results["comparison"].differences[0].accuracy.verdict in shown["comparison"]
    assert "</td><script>alert(2)</script>主队夺冠" in shown["explanation"]
    assert "No answer" in shown["no answer"]
