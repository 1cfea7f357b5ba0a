"""`auto`: the best model that a time budget allows. `docs/models/auto.md` gives its plan."""

from collections.abc import Callable
from dataclasses import replace

from fenlei.auto import settings
from fenlei.auto.budget import Budget
from fenlei.auto.quick import QuickModels
from fenlei.auto.settings import Constraints
from fenlei.auto.teacher import Teacher
from fenlei.auto.trials import Trials
from fenlei.data.dataset import Splits
from fenlei.errors import warn
from fenlei.fitting.candidate import with_scores
from fenlei.fitting.job import Job
from fenlei.inference.model import Model
from fenlei.progress import Bounded, OutOfTime
from fenlei.zoo.recipe import Preset


def search(
    asked: Preset, job: Job, splits: Splits, started: float, save: Callable[[Model], None]
) -> Model:
    """It varies `job.recipe`. Of the test rows it sees only the number, to allow time for them."""
    constraints = asked.section(Constraints)
    budget = Budget(started, constraints.time_budget)
    job = replace(job, progress=Bounded(job.progress, started + settings.OVERRUN * budget.seconds))
    trials = Trials(constraints, job, save)
    quick = QuickModels(job, constraints, budget, trials)
    rows_to_score = len(job.dev) + len(splits.test or ())
    try:
        _follow(quick, Teacher(quick, asked, rows_to_score))
        result = with_scores(trials.result(), job, splits)
    except KeyboardInterrupt:
        if trials.best is None:
            raise
        warn(f"Interrupted, so the model is the best so far: {trials.best.name}.")
        result = trials.result()
    except OutOfTime:
        warn("No time was left to score the test rows; `fenlei evaluate` does that.")
        result = trials.result()
    save(result)
    return result


def _follow(quick: QuickModels, teacher: Teacher) -> None:
    job = quick.job
    if not len(job.train):
        quick.add_from_names()
        return
    linear = quick.add_ngram()
    if linear.rate < quick.constraints.min_rate:
        return  # nothing is quicker
    linear = quick.add_lexical(linear)
    # Before any encoder, which may come to nothing after taking all the time that is left.
    quick.add_fast("fast", linear, job, settings.FAST_SHARES[bool(job.pool)])
    teacher.add_all()
