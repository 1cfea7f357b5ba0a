"""Learning from a teacher's answers to a pool of unlabelled texts."""

from dataclasses import replace
from functools import partial

import numpy as np

from fenlei.bundle.manifest import Distillation, Distilled
from fenlei.data.dataset import Dataset, Splits
from fenlei.data.splits import with_dev
from fenlei.errors import DataError, some, warn
from fenlei.evaluation.metrics import headline_score
from fenlei.fitting.answer_cache import AnswerCache
from fenlei.fitting.blending import CASCADE, blend
from fenlei.fitting.candidate import rate_of, with_scores
from fenlei.fitting.fit import fit
from fenlei.fitting.job import Job, record_of
from fenlei.fitting.pseudo_labels import answered, dev_from_pool, with_pseudo_labels
from fenlei.inference.model import Model, with_record
from fenlei.outside.model import can_answer, speed_of
from fenlei.progress import Progress


def teachers_splits(given: Splits, teacher: Model, seed: int, progress: Progress) -> Splits:
    source = given.train.posed_as(teacher.task)
    if odd := sorted(set(source.label_counts()) ^ set(teacher.labels)):
        raise DataError(
            f"{source.name}: its labels differ from the teacher's in {some(odd)}. Give data with "
            "the teacher's labels, or leave out `data=`. An outside model also takes `rename=`."
        )
    if given.train.sha256() == teacher.manifest.data.sha256:
        seed = teacher.manifest.seed  # so that dev rows are those which the teacher did not learn
    return with_dev(replace(given, train=source), seed, progress)


def teach(
    job: Job, teacher: AnswerCache, pool: list[str], splits: Splits | None, hand_on: float | None
) -> Model:
    """The student or, with `hand_on`, the cascade. Without `splits`, the job has no rows."""
    is_labelled = splits is not None
    taught, soft_targets = answered(teacher.model, pool, teacher.logits(pool, job.progress))
    if unanswered := len(pool) - len(taught):
        warn(f"The teacher has no answer to {unanswered:,} of the pool's texts; they are left out.")
    if splits is None:
        splits, taught, soft_targets = dev_from_pool(taught, soft_targets, job.seed)
        assert splits.dev is not None
        # Later commands read files as they would for the teacher.
        kept = {"text_columns", "label_separator", "first_class"}
        how = teacher.model.manifest.data.model_dump(include=kept)
        record = record_of(taught, splits.train, splits.dev).model_copy(update=how)
        job = replace(job, dev=splits.dev, record=record)
    rows = splits.test or job.dev
    if not can_answer(teacher.model, rows.texts):
        job.progress.note(
            "The teacher lacks answers to the labelled rows, so agreement is measured on part of "
            "the pool. The student's own scores will be in its card."
        )
        held, taught, soft_targets = dev_from_pool(taught, soft_targets, job.seed)
        is_labelled, rows = False, held.dev or taught
    teacher.logits(rows.texts, job.progress)  # so that it cannot fail after the training
    job.progress.note(
        f"Training {job.recipe.name} on {len(job.train):,} labelled rows and {len(taught):,} of "
        "the teacher's"
    )
    job = with_pseudo_labels(job, taught, soft_targets)
    student = fit(job)
    models = {"student": student.model}
    if hand_on:
        models[CASCADE] = blend(student, [teacher], job, CASCADE, hand_on, [1.0]).model
    result = with_scores(models.get(CASCADE, student.model), job, splits)
    split = "held-out pool" if not is_labelled else "test" if splits.test else "dev"
    figures = _figures(teacher, models, rows, is_labelled, job)
    report = Distillation(measured_on=split, rows=len(rows), models=figures)
    return with_record(result, distillation=report)


def _figures(
    teacher: AnswerCache, models: dict[str, Model], rows: Dataset, is_labelled: bool, job: Job
) -> list[Distilled]:
    answers = {"teacher": teacher.logits(rows.texts, job.progress)}
    answers |= {
        name: model.scorer.score_rows(rows.texts, job.progress) for name, model in models.items()
    }
    everyone = {"teacher": teacher.model} | models
    taught = job.task.flags(teacher.model.task.decide(*answers["teacher"]))
    figures = []
    for name, model in everyone.items():
        handed_on = model.hands_on(rows.texts) if name == CASCADE else None
        outcomes = model.task.outcomes(rows.labels, *answers[name])
        given = job.task.flags(model.task.decide(*answers[name]))
        figures.append(
            Distilled(
                name=name,
                score=headline_score(job.task, outcomes) if is_labelled else None,
                agreement=np.mean((given == taught).all(axis=1)),
                rate=speed_of(model, partial(rate_of, model, rows.texts)),
                size=model.bundle.size() or None,
                handed_on=None if handed_on is None else handed_on.mean(),
            )
        )
    return figures
