"""What the service tells Prometheus. No label holds anything that a client chose."""

import collections
import os
from collections.abc import Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from fenlei.task import Answer

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"  # through which several workers add up their figures

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)
_SCORES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def _given(answer: Answer) -> Sequence[str | None]:
    return answer.labels if answer.labels else [answer.label]


class Metrics:
    def __init__(self) -> None:
        self._registry = own = CollectorRegistry()
        self.requests = Counter("fenlei_requests", "Replies.", ["route", "status"], registry=own)
        self.seconds = Histogram(
            "fenlei_request_seconds", "Time to reply.", ["route"], buckets=_SECONDS, registry=own
        )
        self.batch_texts = Histogram(
            "fenlei_batch_texts",
            "Texts in a batch.",
            buckets=[4**n for n in range(7)],
            registry=own,
        )
        self.wait = Gauge(
            "fenlei_queue_seconds", "Work waiting.", multiprocess_mode="mostrecent", registry=own
        )
        self._answers = Counter("fenlei_answers", "Labels given.", ["label"], registry=own)
        self._abstentions = Counter("fenlei_abstentions", "Texts given no label.", registry=own)
        self._scores = Histogram(
            "fenlei_score", "The best score of each text.", buckets=_SCORES, registry=own
        )
        if SHARED_FOLDER in os.environ:
            self._registry = CollectorRegistry()
            MultiProcessCollector(self._registry)

    def count(self, answers: list[Answer]) -> None:
        given = collections.Counter(name for one in answers for name in _given(one))
        for label, texts in given.items():
            (self._abstentions if label is None else self._answers.labels(label)).inc(texts)
        for answer in answers:
            self._scores.observe(answer.score)

    def render(self) -> bytes:
        return generate_latest(self._registry)
