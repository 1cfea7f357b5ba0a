"""From a job to a calibrated model, whatever its recipe. Slow imports wait until they are due."""

from dataclasses import replace

from fenlei.bundle.storage import member
from fenlei.fitting.answer_cache import AnswerCache
from fenlei.fitting.blending import ANY_WEIGHT, blend
from fenlei.fitting.candidate import Candidate
from fenlei.fitting.job import Job
from fenlei.zoo.registry import linear_part
from fenlei.zoo.settings import Blending


def fit(job: Job) -> Candidate:
    if job.recipe.has(Blending):
        return add_network(fit(replace(job, recipe=linear_part(job.recipe))), job)
    if job.recipe.needs_torch:
        return _network(job)
    from fenlei.fitting import linear

    return Candidate.of(linear.fit(job), job)


def add_network(linear: Candidate, job: Job) -> Candidate:
    """The second half of `fast`."""
    is_blend = job.start and job.start.manifest.scorer.kind == "blend"
    start = member(job.start, "second") if job.start and is_blend else job.start
    network = _network(replace(job, start=start)).model
    blending = job.recipe.section(Blending)
    weights = ANY_WEIGHT if blending.weight == "auto" else [blending.weight]
    both = blend(linear, AnswerCache(network), job, job.recipe.name, blending.hand_on, weights)
    first = linear.model.manifest.settings
    chosen = {"ngrams": first["text"], "c": first["training"]["c"]}
    recipe = job.recipe.configure(
        network.manifest.settings, chosen | {"bayes": first["training"]["bayes"]}
    )
    both.model.bundle = both.model.bundle.amend(settings=recipe.settings())
    return both


def _network(job: Job) -> Candidate:
    from fenlei.fitting.neural import fit as network

    return Candidate.of(network.fit(job), job)
