"""A network's answers straight from the device on which it trained, when no model is wanted.

A saved model predicts on processors. After a GPU's training, that would be most of a study's time.
"""

from fenlei.arrays import Targets
from fenlei.fitting.job import Job
from fenlei.fitting.neural.fit import train_network
from fenlei.inference.scorer import Scored
from fenlei.training.neural.hardware import choose_device, isolated_run
from fenlei.training.neural.runner import Runner
from fenlei.training.neural.schedule import Epoch
from fenlei.zoo.settings import Training


def train_and_answer(job: Job, texts: list[str]) -> tuple[Targets, list[Epoch]]:
    """Its decisions, in the labels of the job's task; and every epoch's figures."""
    device = choose_device(job.device)
    with isolated_run(job.seed, job.threads, device):
        found = train_network(job, device)
        pipeline, precision = found.pipeline, found.job.recipe.section(Training).precision
        runner = Runner(found.network, device, precision, cache_mb=0, is_shared=False)

        def scored(texts: list[str]) -> Scored:
            characters = pipeline.normalizer(texts)
            logits = runner.score(pipeline.featurizer(characters))
            return logits, pipeline.normalizer.has_known(characters)

        task = job.task.calibrated(scored(job.dev.texts)[0], job.targets(job.dev))
        return task.decide(*scored(texts)), found.history
