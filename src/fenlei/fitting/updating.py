"""Teaching a saved model new rows, without its old data and without losing what it knew."""

from dataclasses import replace

from fenlei.bundle.manifest import LINEAR, WEIGHTS
from fenlei.bundle.storage import Bundle, joined
from fenlei.data.dataset import Dataset, Splits
from fenlei.data.splits import with_dev
from fenlei.errors import SettingsError, some, warn
from fenlei.evaluation.metrics import headline_score, score
from fenlei.extras import require_extra
from fenlei.fitting.candidate import Candidate, finished, with_scores
from fenlei.fitting.fit import fit
from fenlei.fitting.job import Job, Runtime
from fenlei.fitting.recipes import continuing
from fenlei.inference.model import Model, with_record
from fenlei.task import with_hierarchy
from fenlei.task.paths import NO_HIERARCHY
from fenlei.zoo.recipe import Recipe
from fenlei.zoo.registry import RECIPES
from fenlei.zoo.settings import Training

_AMPLE_ROWS, _AMPLE_SHARE = 1000, 0.25
_LEAST_RATE = 0.05  # of the usual
_ROWS_FOR_A_LABEL = 50


def is_ample(rows: int, start: Bundle) -> bool:
    """Whether these are no mere corrections, but enough to move networks and calibrate anew."""
    return rows >= max(_AMPLE_ROWS, _AMPLE_SHARE * start.manifest.data.train_rows)


def update_job(run: Runtime, recipe: Recipe, given: Splits, start: Bundle) -> tuple[Job, Splits]:
    """With the splits that it made. No correction is held out: each is there to be learned."""
    source = given.train
    old = with_hierarchy(start.manifest.task, source.hierarchy or NO_HIERARCHY)
    is_widened = old.is_exclusive and recipe.needs_torch and not source.task.is_exclusive
    kind = source.task.over(old.labels) if is_widened else old
    splits = Splits(*(part and part.posed_as(kind) for part in vars(given).values()))
    if is_ample(len(source), start) or is_widened:
        splits = with_dev(splits, run.seed, run.progress)
    labels = sorted({*old.labels, *splits.train.label_counts()})
    task = kind.over(old.labels if len(labels) == len(old.labels) else labels)
    return replace(Job.of(run, recipe, task, source, splits), start=start), splits


def update(job: Job, splits: Splits) -> Model:
    """`job.start` with the job's rows. Its notes say what changed."""
    assert job.start is not None
    if job.task.is_exclusive != job.start.manifest.task.is_exclusive:  # only its network can serve
        return with_scores(fit(job).model, job, splits)
    before, after = Model(job.start, job.threads), _updated(job.start, job)
    notes = [f"Updated with {len(job.train):,} rows."]
    scores: dict[str, dict[str, float]] = {}
    title = job.task.score_titles[job.task.headline]
    for name, rows in (("those rows", job.train), ("dev", splits.dev), ("test", splits.test)):
        if rows:
            old, new = (
                one.task.outcomes(rows.labels, *one.scorer.score_rows(rows.texts, job.progress))
                for one in (before, after)
            )
            gained, lost = new.is_right & ~old.is_right, old.is_right & ~new.is_right
            notes.append(
                f"On {name}, {title} went from {headline_score(job.task, old):.2%} to "
                f"{headline_score(job.task, new):.2%}: {gained.sum():,} texts are newly right, "
                f"and {lost.sum():,} newly wrong."
            )
            scores |= {} if rows is job.train else {name: score(new).summary()}
    if added := [label for label in after.labels if label not in before.labels]:
        notes.append(f"It gained the labels {some(added)}.")
        _warn_of_new_labels(added, job.train)
    if not scores:
        notes.append("No held-out rows were given, so its accuracy on other texts is not measured.")
    for note in notes:
        job.progress.note(note)
    return with_record(after, notes=notes, scores=scores)


def _updated(start: Bundle, job: Job, *, is_member: bool = False) -> Model:
    manifest, rows = start.manifest, len(job.train)
    if members := start.members():
        first, *others = members
        if job.task.labels != manifest.labels or is_ample(rows, start):
            others = [_updated(one, job, is_member=True).bundle for one in others]
        else:
            job.progress.note("The first member learns the rows; the rest stay as they are")
        bundle = joined(manifest, [_updated(first, job, is_member=True).bundle, *others])
    elif LINEAR in start.files:
        from fenlei.fitting.linear_update import update_linear

        with job.progress.task("Updating", None):
            bundle = update_linear(start, job)
    else:
        bundle = _trained_further(start, job, is_member)
    known = manifest.data.model_dump(include={"pool_rows", "taught_rows"})
    data = job.record.model_copy(update=known | {"train_rows": manifest.data.train_rows + rows})
    bundle = bundle.amend(labels=job.task.labels, data=data, files={}, trials=[], distillation=None)
    if is_ample(rows, start):
        return Candidate.of(bundle, job).model
    task = with_hierarchy(manifest.task, job.task.hierarchy or NO_HIERARCHY)
    task = task.with_labels(job.task.labels)
    return finished(bundle.amend(profile=manifest.profile), task, {}, job)


def _trained_further(start: Bundle, job: Job, is_member: bool) -> Bundle:
    """At a rate that is the lower, the fewer the new rows are beside the old."""
    name = start.manifest.recipe
    if WEIGHTS not in set(start.files):
        raise SettingsError(
            f"The {name} network given to `init_from=` has no {WEIGHTS} to start from. Give one "
            "that was saved without `slim=`"
            + ", or the blend's subfolder first." * is_member
            + "." * (not is_member)
        )
    require_extra("train", f"Training {name}")
    from fenlei.fitting.neural import fit as network

    recipe = job.recipe if job.recipe.name == name else continuing(start, None, {}, None)
    usual, given = RECIPES[name].section(Training), recipe.section(Training)
    share = len(job.train) / (len(job.train) + start.manifest.data.train_rows)
    rates = {
        field: rate * max(_LEAST_RATE, min(1, 2 * share) ** 0.5)
        for field in ("learning_rate", "embedder_rate")
        if (rate := getattr(given, field)) == getattr(usual, field) != "auto"
    }
    if not is_ample(len(job.train), start):
        warn(
            "A network that is trained on a few rows may forget some of what it knew. Add some of "
            "its old rows, and compare the two models on held-out ones."
        )
    return network.fit(replace(job, recipe=recipe.configure(rates), start=start))


def _warn_of_new_labels(added: list[str], rows: Dataset) -> None:
    counts = rows.label_counts()
    own = sum(counts[label] for label in added)
    if min(counts[label] for label in added) < _ROWS_FOR_A_LABEL or counts.total() < 2 * own:
        warn(
            f"To learn {some(added)} well, the model needs at least {_ROWS_FOR_A_LABEL} rows for "
            "each new label, and as many with its old labels, to show where the new ones end. "
            "Add such rows, or train anew on the old and new rows together."
        )
