"""Seeded simulations: the intervals and thresholds keep the rates that they state."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from fenlei.evaluation.comparison import Run, summarize
from fenlei.evaluation.significance import difference, macro_by_row, proportion
from fenlei.evaluation.threshold import find_threshold
from fenlei.task.outcomes import SingleOutcomes
from fenlei.task.single import SingleLabel

ROWS = 600


def simulate(rng, skills, seeds, seed_noise):
    """Rightness (seeds, rows) per model, from rows' ease, a model's quirks and a seed's luck."""
    ease = rng.normal(size=ROWS)
    return [
        (
            skill + ease + rng.normal(0, 0.4, ROWS) + rng.normal(0, seed_noise, (seeds, 1))
            > rng.normal(0, 0.4, (seeds, ROWS))
        ).astype(float)
        for skill in skills
    ]


def share_called(verdicts, skills, seeds, seed_noise, trials=1500):
    rng = np.random.default_rng(0)
    found = [difference(*simulate(rng, skills, seeds, seed_noise)).verdict for _ in range(trials)]
    return np.isin(found, verdicts).mean()


@pytest.mark.parametrize(("seeds", "seed_noise"), [(1, 0), (3, 0), (3, 0.1), (5, 0.1), (3, 0.3)])
def test_equal_models_are_called_different_about_one_time_in_twenty(seeds, seed_noise):
    assert 0.025 <= share_called(["better", "worse"], (1, 1), seeds, seed_noise) <= 0.075


def test_rows_alone_would_be_fooled_by_seed_noise():
    rng = np.random.default_rng(0)
    pairs = [simulate(rng, (1, 1), 3, 0.3) for _ in range(300)]
    pooled = [difference(*(m.mean(axis=0, keepdims=True) for m in pair)) for pair in pairs]
    assert np.mean([found.verdict != "within noise" for found in pooled]) > 0.4


def test_a_real_gap_is_found():
    assert share_called(["better"], (1.35, 1), 3, 0.03, trials=300) > 0.9  # about 7 points


def test_many_equal_models_give_a_false_verdict_no_more_often_than_two():
    rng = np.random.default_rng(0)
    targets, false_alarms = np.arange(ROWS) % 3, {"accuracy": [], "macro_f1": []}
    for _ in range(300):
        runs = {
            str(number): [Run(0, (targets + 1 - row.astype(int)) % 3, 1, 1, 1, "") for row in model]
            for number, model in enumerate(simulate(rng, [1] * 5, 3, 0.05))
        }
        differences = summarize(
            "", SingleLabel.over(list("abc")), targets, runs, {}, []
        ).differences
        for name, alarms in false_alarms.items():
            alarms.append(any(getattr(d, name).verdict != "within noise" for d in differences))
    assert all(0.005 < np.mean(alarms) <= 0.07 for alarms in false_alarms.values())


def test_with_one_seed_it_is_the_paired_t_interval():
    first, second = simulate(np.random.default_rng(0), (1, 0.9), 1, 0)
    found = difference(first, second)
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_rel(first[0], second[0]).confidence_interval()
    )
    assert difference(first, first).verdict == "within noise"


def test_wilsons_interval_agrees_with_scipy():
    found = proportion(47, 50)
    assert (found.low, found.high) == pytest.approx(
        stats.binomtest(47, 50).proportion_ci(method="wilson")
    )


@pytest.mark.parametrize("metric", ["precision", "recall", "f1"])
def test_a_macro_scores_noise_is_that_of_fresh_samples(metric):
    rng = np.random.default_rng(0)
    samples = []
    for _ in range(500):
        targets = rng.choice(4, 800, p=[0.6, 0.2, 0.15, 0.05])
        predicted = np.where(rng.random(800) < 0.7, targets, rng.integers(-1, 4, 800))
        outcomes = SingleOutcomes("abcd", targets, predicted, np.ones(800))
        samples.append(macro_by_row(outcomes, metric))
    score = getattr(metrics, f"{metric}_score")
    assert samples[-1].mean() == pytest.approx(
        score(targets, predicted, labels=range(4), average="macro")
    )
    assert np.std(samples, axis=1).mean() / 800**0.5 == pytest.approx(
        np.mean(samples, axis=1).std(), rel=0.1
    )


def test_a_threshold_keeps_its_promise_on_new_rows():
    rng = np.random.default_rng(0)
    truths = []
    for _ in range(200):
        confidence = rng.uniform(0.5, 1, 3000)  # calibrated, so precision above t is (1 + t) / 2
        found = find_threshold(confidence, rng.random(3000) < confidence, 0.9)
        truths.append((1 + found.min_score) / 2)
        assert found.answered == pytest.approx(2 * (1 - found.min_score), abs=0.07)
    assert np.mean(np.array(truths) >= 0.9) > 0.8
    assert np.mean(truths) < 0.92


def test_the_checking_rows_do_not_choose_the_threshold():
    confidence, is_right = np.linspace(0.5, 1, 900), np.ones(900, bool)
    before = find_threshold(confidence, is_right, 0.95)
    is_right[np.random.default_rng(0).permutation(900) < 300] = False
    after = find_threshold(confidence, is_right, 0.95)
    assert (before.holds, after.holds, after.precision.value) == (True, False, 0)
    assert after.min_score == before.min_score


@pytest.mark.parametrize("confidence", [np.full(900, 0.8), np.zeros(900), np.ones(1)])
def test_an_unreachable_precision_is_said_so(confidence):
    found = find_threshold(confidence, np.arange(len(confidence)) % 5 > 0, 0.98)
    assert found.min_score is None and "No `min_score=` reaches 98%" in found.describe()
