"""Distillation: a slow teacher labels a pool of texts, and a fast student learns from that."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from fenlei.bundle.manifest import Distillation, Distilled
from fenlei.bundle.storage import check_target, slimmed
from fenlei.data.dataset import Dataset, Splits
from fenlei.data.training import divide, rows_within, same_kind, train_and_dev
from fenlei.errors import DataError, SettingsError, some
from fenlei.evaluation.metrics import main_score
from fenlei.files import StrPath
from fenlei.fitting.answer_cache import AnswerCache
from fenlei.fitting.blending import CASCADE, blend
from fenlei.fitting.candidate import add_scores, rate_of
from fenlei.fitting.fit import fit
from fenlei.fitting.job import Job, check_run, record_of
from fenlei.fitting.recipes import choose_recipe
from fenlei.fitting.scoring import outcomes_of, run_model
from fenlei.fitting.teaching import Pool, answered, beside, read_pool, with_pseudo_labels
from fenlei.inference.model import Model
from fenlei.inference.scorers import Scored
from fenlei.progress import SILENT, Progress
from fenlei.tables.options import ReadOptions
from fenlei.workflows.inputs import Data, Reading, as_model, as_splits, reading_as
from fenlei.zoo.registry import CASCADE_HAND_ON, NGRAM
from fenlei.zoo.settings import Search

_FEWEST_TEXTS = 20  # without labelled data, some of the pool must serve as dev


def distill(
    teacher: Model | StrPath,
    unlabeled: Pool,
    out: StrPath | None = None,
    *,
    model: str = NGRAM.name,
    data: Data | Splits | None = None,
    cascade: bool = False,
    hand_on: float = CASCADE_HAND_ON,
    cache: StrPath | None = None,
    settings: Mapping[str, Any] | None = None,
    config: StrPath | None = None,
    group_column: str | None = None,
    time_column: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: str = "auto",
    slim: bool = False,
    progress: Progress = SILENT,
    **reading: Unpack[Reading],
) -> Model:
    """Train the recipe `model` on the teacher's answers to `unlabeled`, and on labelled `data`.

    With `cascade`, the result holds both, and hands the teacher at most the share `hand_on` of
    dev texts. The figures of each are in the result's `manifest.distillation`.
    """
    recipe = choose_recipe(model, settings, config, None, None)
    if recipe.has(Search):
        raise SettingsError("auto makes its own students: run `fenlei train --unlabeled FILE`.")
    check_run(seed, threads, device)
    if not 0 < hand_on <= 1:
        raise SettingsError(f"hand_on is {hand_on}. Give a share above 0, and at most 1.")
    _check_out(out, teacher, cache)
    teacher = as_model(teacher, threads)
    options = ReadOptions(group_column=group_column, time_column=time_column, **reading)
    options = reading_as(teacher, options)
    given = None if data is None else as_splits(data, options, progress)
    splits = given and _labelled(given, teacher, seed, progress)
    apart = [splits.train, splits.dev, splits.test] if splits else []
    pool = read_pool(unlabeled, apart, beside(given.train, options) if given else options, progress)
    path = Path(cache) if cache else Path(f"{Path(out).resolve()}.answers") if out else None
    with closing(AnswerCache(teacher, path)) as asked:
        if kept := asked.count_kept(pool):
            progress.note(f"{path}: already holds the teacher's answers to {kept:,} of them")
        pseudo_labeled, soft_targets = answered(teacher, pool, asked.logits(pool, progress))
        if splits is None:
            splits, pseudo_labeled, soft_targets = _without_labels(
                pseudo_labeled, soft_targets, seed
            )
        assert splits.dev is not None
        dev = splits.dev.take(rows_within(splits.dev, teacher.labels))
        record = record_of(given.train if given else pseudo_labeled, splits.train, dev)
        if not given:  # later commands read files as they would for the teacher
            how = teacher.manifest.data.model_dump(include={"text_columns", "label_separator"})
            record = record.model_copy(update=how)
        job = Job(
            recipe, teacher.labels, splits.train, dev, record, seed, threads, device, progress
        )
        job = with_pseudo_labels(job, pseudo_labeled, soft_targets)
        progress.note(
            f"Training {recipe.name} on {len(splits.train):,} labelled rows and "
            f"{len(pseudo_labeled):,} of the teacher's"
        )
        student = fit(job)
        models = {"student": student.model}
        if cascade:
            asked.model = Model(slimmed(teacher.bundle), threads)
            models[CASCADE] = blend(student, asked, job, CASCADE, hand_on, [1.0]).model
        result = models.get(CASCADE, student.model)
        add_scores(result, job, splits.dev, splits.test)
        report = _report(asked, models, splits, given is not None, job)
    result.bundle = result.bundle.amend(distillation=report)
    if out is not None:
        result.save(out, slim=slim)
    if path and not cache:
        path.unlink()
    return result


def _check_out(out: StrPath | None, teacher: Model | StrPath, cache: StrPath | None) -> None:
    if out is None:
        return
    check_target(Path(out))
    for other, what in ((teacher, "the teacher"), (cache, "the cache")):
        is_path = other is not None and not isinstance(other, Model)
        if is_path and Path(str(other)).resolve().is_relative_to(Path(out).resolve()):
            raise SettingsError(f"{out}: saving would replace {what}. Choose another --out.")


def _labelled(splits: Splits, teacher: Model, seed: int, progress: Progress) -> Splits:
    source = same_kind(splits.train, teacher.is_multilabel)
    if odd := sorted(set(source.label_counts()) ^ set(teacher.labels)):
        raise DataError(
            f"{source.name}: its labels differ from the teacher's in {some(odd)}. Give data with "
            "the teacher's labels, or leave out --data."
        )
    if splits.train.sha256() == teacher.manifest.data.sha256:
        seed = teacher.manifest.seed  # so that dev rows are those which the teacher did not learn
    train, dev = train_and_dev(source, splits.dev, seed, progress)
    return Splits(train, dev, splits.test and same_kind(splits.test, teacher.is_multilabel))


def _without_labels(
    pseudo_labeled: Dataset, soft_targets: Any, seed: int
) -> tuple[Splits, Dataset, Any]:
    """Dev rows come out of the pool, with the teacher's labels."""
    rest, dev = divide(replace(pseudo_labeled, places=range(len(pseudo_labeled))), seed)
    if len(pseudo_labeled) < _FEWEST_TEXTS or not len(dev):
        raise DataError(
            f"The teacher can read {len(pseudo_labeled)} texts of the pool, too few to learn from and "
            "hold some out. Give a larger pool, or add --data."
        )
    return Splits(Dataset([], []), dev), rest, soft_targets[list(rest.places)]


def _report(
    teacher: AnswerCache, models: dict[str, Model], splits: Splits, is_labelled: bool, job: Job
) -> Distillation:
    rows = splits.test or job.dev
    answers = {"teacher": teacher.logits(rows.texts, job.progress)}
    answers |= {name: run_model(model, rows, job.progress) for name, model in models.items()}
    everyone = {"teacher": teacher.model} | models
    taught = _decisions(teacher.model, answers["teacher"])
    figures = []
    for name, model in everyone.items():
        handed_on = model.hands_on(rows.texts) if name == CASCADE else None
        outcomes = outcomes_of(model, rows, *answers[name])
        figures.append(
            Distilled(
                name=name,
                score=main_score(outcomes) if is_labelled else None,
                agreement=np.mean((_decisions(model, answers[name]) == taught).all(axis=1)),
                rate=rate_of(model, rows.texts),
                size=model.bundle.size(),
                handed_on=None if handed_on is None else handed_on.mean(),
            )
        )
    split = "test" if splits.test else "dev" if is_labelled else "held-out pool"
    return Distillation(measured_on=split, rows=len(rows), models=figures)


def _decisions(model: Model, answers: Scored) -> Any:
    """(texts, n), equal in two models' rows where they give the same answer."""
    if (thresholds := model.manifest.calibration.thresholds) is None:
        return np.where(answers[1], answers[0].argmax(axis=1), -1)[:, None]
    return model.calibrate(*answers) >= thresholds
