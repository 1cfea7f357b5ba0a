"""From a job to a calibrated model, whatever its recipe. Slow imports wait until they are due."""

from dataclasses import replace

from fenlei.fitting.answer_cache import AnswerCache
from fenlei.fitting.blending import ANY_WEIGHT, blend
from fenlei.fitting.candidate import Candidate
from fenlei.fitting.job import Job
from fenlei.fitting.pseudo_labels import taught_by
from fenlei.inference.model import with_record
from fenlei.training.threads import blas_threads
from fenlei.zoo.parts import Pretrained
from fenlei.zoo.recipe import Recipe
from fenlei.zoo.registry import LEXICAL, linear_part
from fenlei.zoo.settings import Blending

# Texts of a pool that a network learns, at most: one from scratch, and one over an encoder.
_MOST_TAUGHT, _MOST_TAUGHT_TO_ENCODER = 50_000, 4000


def fit(job: Job) -> Candidate:
    if job.recipe.has(Blending):
        return add_network(_linear(job, linear_part(job.recipe)), job)
    if not job.recipe.needs_torch:
        return _linear(job, job.recipe)
    if not job.pool:
        return _network(job)
    teacher = _linear(job, LEXICAL.configure({"class_weights": job.recipe.balance})).model
    most, second = _MOST_TAUGHT, None
    if job.recipe.has(Pretrained):  # it may know better than lexical, so it has a say as well
        most = _MOST_TAUGHT_TO_ENCODER
        if len(job.train) and teacher.manifest.data.pool_rows:
            second = _network(replace(job, checkpoint=None, resume=False)).model
    found = _network(taught_by(teacher, job, most, second))
    return replace(found, model=with_record(found.model, notes=teacher.manifest.notes))


def _linear(job: Job, recipe: Recipe) -> Candidate:
    from fenlei.fitting import linear

    with blas_threads(job.threads):
        return linear.fit(replace(job, recipe=recipe))


def add_network(linear: Candidate, job: Job) -> Candidate:
    """The second half of `fast`."""
    if job.pool:
        had_rows, job = len(job.train), taught_by(linear.model, job, _MOST_TAUGHT)
        if not had_rows:
            linear = Candidate.judged(linear.model, linear.model.logits(job.dev.texts), job)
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
    return replace(
        both,
        model=with_record(
            both.model, settings=recipe.settings(), notes=linear.model.manifest.notes
        ),
    )


def _network(job: Job) -> Candidate:
    from fenlei.fitting.neural import fit as network

    return Candidate.of(network.fit(job), job)
