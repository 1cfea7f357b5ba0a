"""From the labelled rows, unlabelled texts and label names that a caller gives to a job."""

from dataclasses import replace

from fenlei.bundle.storage import Bundle
from fenlei.data.dataset import Dataset, Splits
from fenlei.data.label_names import LabelNames, read_label_names
from fenlei.data.reader import Data, as_splits, reading_like, with_held_out
from fenlei.data.splits import check_trainable, warn_of_weaknesses
from fenlei.data.streams import Pool, beside, read_pool
from fenlei.errors import EmptyPoolError, SettingsError, some, warn
from fenlei.fitting.job import Job, Runtime
from fenlei.fitting.recipes import balance_advice
from fenlei.fitting.updating import update_job
from fenlei.tables.options import ReadOptions
from fenlei.task.paths import ancestors, mark_of
from fenlei.zoo.recipe import Preset, Recipe
from fenlei.zoo.registry import NGRAM

POOL_CHARACTERS = 6_000_000  # about 200,000 headlines. More add little, and cost memory.


def gather(
    run: Runtime,
    chosen: Preset,
    options: ReadOptions,
    data: Data | Splits | None,
    dev: Data | None,
    unlabeled: Pool | None,
    labels: LabelNames | None,
) -> tuple[Job, Splits]:
    """With the splits that the job was made from. A search gets a job for `ngram`, to vary."""
    names = {} if labels is None else read_label_names(labels)
    if data is None and not (names and unlabeled is not None and dev is None):
        raise SettingsError(
            "Without labelled data, give `labels=` and `unlabeled=`, and leave out `dev=`."
        )
    given = Splits(Dataset([], [], "label names", hierarchy=mark_of(options.hierarchy, names)))
    if data is not None:
        given = with_held_out(
            as_splits(data, options, run.progress), options, run.progress, dev=dev
        )
        _check_rows(given.train, names, chosen)
    is_recipe = isinstance(chosen, Recipe)
    recipe = (
        chosen if isinstance(chosen, Recipe) else NGRAM.configure({"class_weights": chosen.balance})
    )
    job, splits = Job.for_rows(
        run, recipe, given, names, holds_out=recipe.needs_torch or not is_recipe
    )
    _check_hierarchy(job, options.hierarchy)
    if data is not None:
        options = beside(given.train, options)
    pools = [given.train.unlabeled] * bool(given.train.unlabeled)
    pool: list[str] = []
    try:
        if sources := [*pools, *([] if unlabeled is None else [unlabeled])]:
            pool = read_pool(sources, vars(splits).values(), options, run.progress, POOL_CHARACTERS)
    except EmptyPoolError:
        if unlabeled is not None:
            raise
    return replace(job, pool=pool, label_words=names), splits


def gather_update(
    run: Runtime,
    recipe: Recipe,
    options: ReadOptions,
    data: Data | Splits | None,
    dev: Data | None,
    start: Bundle,
) -> tuple[Job, Splits]:
    """The new rows are read as the old ones were. They may all have one label."""
    if data is None:
        raise SettingsError("`init_from=` needs labelled rows to learn from.")
    usual = reading_like(start.manifest.data, start.manifest.task, options)
    may_widen = recipe.needs_torch and start.manifest.task.is_exclusive
    reading = replace(options, hierarchy=usual.hierarchy) if may_widen else usual
    given = with_held_out(as_splits(data, reading, run.progress), reading, run.progress, dev=dev)
    if len(set(given.train.label_counts()) - set(start.manifest.labels)) > 1:
        check_trainable(given.train)
    job, splits = update_job(run, recipe, given, start)
    _check_hierarchy(job, options.hierarchy)
    return job, splits


def _check_hierarchy(job: Job, named: str | None) -> None:
    if (mark := mark_of(named, ())) and not ancestors(job.task.labels, mark):
        raise SettingsError(
            f"No label has levels parted by {mark!r}: they are {some(job.task.labels)}. Give their "
            "mark as `hierarchy=`, or give `hierarchy='none'`."
        )


def _check_rows(rows: Dataset, names: dict[str, str], chosen: Preset) -> None:
    check_trainable(rows)
    warn_of_weaknesses(rows, balance_advice(chosen))
    if names and (unnamed := [label for label in rows.task.labels if label not in names]):
        warn(f"{rows.name}: has {some(unnamed)}, which `labels=` lacks. The model gets both sets.")
    if unseen := [name for name in names if name not in rows.task.labels]:
        warn(f"{rows.name}: no row has {some(unseen)}, which will seldom be given. Label a few.")
