"""From a job to a calibrated model, whatever its recipe. Slow imports wait until they are due."""

from dataclasses import replace

from fenlei.fitting.answer_cache import AnswerCache
from fenlei.fitting.blending import ANY_WEIGHT, blend
from fenlei.fitting.candidate import Candidate
from fenlei.fitting.job import Job
from fenlei.inference.model import with_record
from fenlei.zoo.registry import linear_part
from fenlei.zoo.settings import Blending


def fit(job: Job) -> Candidate:
    if job.recipe.has(Blending):
        return add_network(fit(replace(job, recipe=linear_part(job.recipe))), job)
    if job.recipe.needs_torch:
        return _network(job)
    from fenlei.fitting import linear

    return linear.fit(job)


def add_network(linear: Candidate, job: Job) -> Candidate:
    """The second half of `fast`."""
    start = job.start and [job.start, *job.start.members()][-1]
    network = _network(replace(job, start=start)).model
    blending = job.recipe.section(Blending)
    weights = ANY_WEIGHT if blending.weight == "auto" else [blending.weight]
    both = blend(linear, [AnswerCache(network)], job, job.recipe.name, blending.hand_on, weights)
    first, (stage,) = linear.model.manifest.settings, both.model.manifest.scorer.stages
    svm = {name: first["training"][name] for name in ("c", "bayes")}
    chosen = {
        "ngrams": first["text"],
        "words": first.get("words", {"word_weight": 0}),
        "svm": svm,
        "weight": stage.weight,
    }
    recipe = job.recipe.configure(network.manifest.settings, chosen)
    return replace(both, model=with_record(both.model, settings=recipe.settings()))


def _network(job: Job) -> Candidate:
    from fenlei.fitting.neural import fit as network

    return Candidate.of(network.fit(job), job)
