import numpy as np
import pytest
from corpus import ROWS, TEST, TRAIN, tsv, write
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import fenlei
from fenlei.evaluation.metrics import calibration_error, score
from fenlei.evaluation.significance import macro_by_row
from fenlei.task.outcomes import ABSTAINED, SingleOutcomes
from fenlei.task.single import SingleLabel, fit_temperature


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(ABSTAINED, 4)), min_size=1, max_size=40))
def test_scores_agree_with_scikit_learn(pairs):
    targets, predicted = np.array(pairs).T
    outcomes = SingleOutcomes(list("abcde"), targets, predicted, np.ones(len(pairs)))
    ours = score(outcomes)
    present = sorted({*targets, *predicted} - {ABSTAINED})
    macro, micro = (
        metrics.precision_recall_fscore_support(
            targets, predicted, labels=present, average=average, zero_division=0
        )
        for average in ("macro", "micro")
    )
    assert (ours.macro_precision, ours.macro_recall, ours.macro_f1) == pytest.approx(macro[:3])
    assert macro_by_row(outcomes).mean() == pytest.approx(macro[2])
    assert ours.micro_f1 == pytest.approx(micro[2])
    assert ours.accuracy == pytest.approx(metrics.accuracy_score(targets, predicted))
    assert ours.confusion == metrics.confusion_matrix(targets, predicted, labels=range(5)).tolist()


def test_calibration_error_of_a_small_case():
    confidence, is_right = np.array([0.95, 0.95, 0.55, 1.0]), np.array([True, False, True, True])
    assert calibration_error(confidence, is_right) == pytest.approx((0.9 + 0.45) / 4)


@pytest.mark.parametrize("temperature", [0.1, 1, 5])
def test_the_true_temperature_is_found(temperature):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (20_000, 5))
    targets = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    assert fit_temperature(logits * temperature, targets, np.ones(len(targets)))[
        0
    ] == pytest.approx(temperature, rel=0.05)


def test_a_small_perfect_dev_set_does_not_give_certainty():
    logits = np.eye(4)
    task = SingleLabel.over(list("abcd")).calibrated(logits, np.arange(4))
    assert task.calibration.noise == 0
    assert 0.6 < task.probabilities(logits, np.ones(4, bool)).max() < 0.9


def test_unseen_labels_count_as_wrong_and_absent_ones_keep_their_name(ngram):
    with pytest.warns(fenlei.FenleiWarning, match="not trained on '天气'"):
        scores = fenlei.evaluate(ngram, (["主队夺冠", "明天有雨", ""], ["体育", "天气", "体育"]))
    assert (scores.accuracy, scores.abstained) == (1 / 3, 1)
    assert (scores.per_label["天气"].support, scores.per_label["财经"].support) == (1, 0)


def test_scoring_on_the_training_data_warns(ngram):
    with pytest.warns(fenlei.FenleiWarning, match="data that trained this model"):
        assert fenlei.evaluate(ngram, TRAIN).accuracy > fenlei.evaluate(ngram, TEST).accuracy


@pytest.mark.parametrize("is_recorded", [True, False])
def test_a_class_list_is_counted_as_it_was_in_training(tmp_path, is_recorded):
    names = sorted({label for _, label in ROWS})
    numbered = [(text, 1 + names.index(label)) for text, label in ROWS]
    for folder in ("data", "apart"):
        write(tmp_path / folder / "class.txt", "\n".join(names))
        write(tmp_path / folder / "test.txt", tsv(r for r in numbered[480:] if r[1] < len(names)))
    write(tmp_path / "data" / "train.txt", tsv(numbered[:480]))
    test = tmp_path / ("apart" if is_recorded else "data") / "test.txt"
    source = tmp_path / "data" if is_recorded else TRAIN
    model = fenlei.train(source, "ngram", dev=test if is_recorded else None)
    scores = fenlei.evaluate(model, test)
    assert scores.per_label[names[-1]].support == 0
    assert min(scores.accuracy, model.manifest.scores["dev"]["accuracy"]) > 0.5


def test_a_dev_set_with_no_mistake_leaves_some_doubt():
    margins = np.random.default_rng(0).uniform(1, 9, 500)
    logits, targets = np.stack([margins, 0 * margins], axis=1), np.zeros(500, int)
    temperature = fit_temperature(logits, targets, np.ones(500))[0]
    assert 0.9 < 1 / (1 + np.exp(-margins.min() / temperature)) < 0.999
