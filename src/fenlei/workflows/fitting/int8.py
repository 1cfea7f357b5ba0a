"""Keeping a pretrained encoder in int8, where dev data says that it costs little."""

from dataclasses import replace

import numpy as np

from fenlei.bundle.manifest import GRAPH, EncoderScorer
from fenlei.data.dataset import targets_of
from fenlei.evaluation.selection import dev_scores
from fenlei.inference.backends import NetworkBackend
from fenlei.training.quantize import quantize_encoder
from fenlei.workflows.fitting.job import Fitted, Job
from fenlei.zoo.parts import Pretrained

MOST_LOSS = 0.005


def try_int8(fitted: Fitted, job: Job, dev_accuracy: float) -> Fitted:
    """Accuracy here is micro-F1, which is the same thing with one label per text."""
    wanted = fitted.recipe.section(Pretrained).int8
    if wanted is False:
        return fitted
    assert isinstance(fitted.scorer, EncoderScorer)
    scorer = fitted.scorer.model_copy(update={"int8": True})
    with job.progress.task("Trying int8", None):
        files = fitted.files | {GRAPH: quantize_encoder(fitted.files[GRAPH])}
        keep = wanted is True
        if not keep:
            backend = NetworkBackend(files, scorer, job.threads)
            logits = np.concatenate(
                list(map(backend.logits, fitted.normalizer.pieces(job.dev.texts)))
            )
            accuracy = dev_scores(logits, targets_of(job.dev, job.labels))["micro_f1"]
            keep = bool(dev_accuracy - accuracy <= MOST_LOSS + 1e-9)
            job.progress.note(
                f"Dev accuracy is {accuracy:.2%} in int8 against {dev_accuracy:.2%}, so the model "
                f"is saved in {'int8' if keep else 'float32'}."
            )
    fitted = replace(fitted, recipe=fitted.recipe.configure({"int8": keep}))
    return replace(fitted, scorer=scorer, files=files) if keep else fitted
