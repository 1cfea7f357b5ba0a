"""New texts beside what a model recorded in training. It needs no labels, and keeps no texts."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from fenlei.arrays import Floats
from fenlei.audit.new_words import NewWords
from fenlei.audit.shifts import MARGIN, Shift, Tally, shift_of_shares
from fenlei.bundle.manifest import Profile
from fenlei.errors import DataError
from fenlei.inference.familiarity import LEVELS, familiarity, shapes
from fenlei.inference.model import Model, familiarity_of, recorded
from fenlei.task.display import card, paragraph, table

_WORDS = 20
_MEANS = {"score": "{:.3f}", "familiarity": "{:.3f}", "length": "{:,.1f}"}

Table = tuple[list[str], list[list[str]]]  # headings and rows


@dataclass(frozen=True)
class Drift:
    """Accuracy is the share of texts answered wholly rightly; None if no true label was known."""

    rows: int
    dev_rows: int
    estimated_accuracy: float | None
    dev_accuracy: float | None
    shifts: dict[str, Shift]
    labels: dict[str, dict[str, float]]  # each one's share `before` and `now`, most changed first
    new_words: dict[str, int]  # with the number of texts that hold each

    @property
    def drifted(self) -> bool:
        return any(shift.drifted for shift in self.shifts.values())

    def to_dict(self) -> dict[str, Any]:
        shifts = {name: asdict(one) | {"drifted": one.drifted} for name, one in self.shifts.items()}
        return {"drifted": self.drifted} | asdict(self) | {"shifts": shifts}

    def verdict(self) -> str:
        moved = ", ".join(name for name, shift in self.shifts.items() if shift.drifted)
        found = f"Drift in {moved}" if moved else "No drift found"
        return f"{found}: {self.rows:,} new texts against {self.dev_rows:,} dev rows"

    def remarks(self) -> list[str]:
        said = ["The model has never seen a true label, so its scores and accuracy are not judged."]
        if self.estimated_accuracy is not None:
            said = [
                f"Estimated accuracy: {self.estimated_accuracy:.1%}, against "
                f"{self.dev_accuracy:.1%} on dev. It assumes that every text has one of the "
                "model's labels."
            ]
        if self.drifted:
            said.append("Label a sample of these texts, to measure the model and to correct it.")
        elif self.shifts["length"].noise > 2 * MARGIN:
            said.append("With so few new texts or dev rows, only a large change could show.")
        return said

    def tables(self) -> dict[str, Table]:
        """For people to read, by the name of the field that each shows."""
        shifts = [
            [
                name,
                *(_MEANS.get(name, "").format(mean or 0) for mean in (one.before, one.now)),
                f"{one.distance:.0%}",
                f"{min(1, one.noise + MARGIN):.0%}",
                "drift" * one.drifted,
            ]
            for name, one in self.shifts.items()
        ]
        labels = [
            [label, *map("{:.1%}".format, shares.values())] for label, shares in self.labels.items()
        ]
        words = [[word, f"{texts:,}"] for word, texts in self.new_words.items()]
        return {
            "shifts": (["figure", "before", "now", "shift", "limit", ""], shifts),
            "labels": (["label", "before", "now"], labels),
            "new_words": (["word never met", "texts"], words),
        }

    def _repr_html_(self) -> str:
        tables = (table(*one) for one in self.tables().values())
        return card(self.verdict(), *map(paragraph, self.remarks()), *tables)


def measure_drift(model: Model, chunks: Iterable[list[str]]) -> Drift:
    profile, task, lead = recorded(model), model.task, model.scorer.lead
    tallies = {
        "score": Tally(profile.certainty),
        "familiarity": Tally(familiarity(profile, np.array(profile.likeness))),
        "length": Tally(profile.lengths),
    }
    rows, given, words = 0, np.zeros(len(task.labels)), NewWords(lead)
    read, right = 0, 0.0
    for texts in chunks:
        scored = model.scorer.logits(texts)
        certainty = task.certainty(task.scaled(*scored))
        tallies["score"].add(certainty)
        tallies["familiarity"].add(familiarity_of(model, texts, scored))
        tallies["length"].add(shapes(lead.normalizer, texts)[0])
        given += task.flags(task.decide(*scored)).sum(axis=0)
        right += float(_rightness(profile, certainty[scored[1]]).sum())
        rows, read = rows + len(texts), read + int(scored[1].sum())
        words.add(texts)
    if not rows:
        raise DataError("There are no texts to judge. Give `input=` at least one.")
    before, now = np.array([profile.shares.get(label, 0) for label in task.labels]), given / rows
    shifts = {"label shares": shift_of_shares(before, profile.rows, now, rows)}
    shifts |= {name: tally.shift(profile.rows) for name, tally in tallies.items()}
    if profile.right is None:  # its record is of texts that it taught itself, and is too sure of
        del shifts["score"], shifts["familiarity"]
    labels = {
        task.labels[number]: {"before": float(before[number]), "now": float(now[number])}
        for number in np.argsort(-abs(now - before), kind="stable")
    }
    # A model that cannot read a text, or misses its labels, gives fewer labels without any doubt.
    missing = max(0, before.sum() - now.sum()) / max(1, before.sum())
    share = float(np.clip(right / max(1, read) * (1 - missing), 0, 1))
    estimate = None if profile.right is None else share
    return Drift(
        rows, profile.rows, estimate, profile.right, shifts, labels, words.commonest(_WORDS)
    )


def _rightness(profile: Profile, certainty: Floats) -> Floats:
    """What each text adds to the number answered rightly, by the mean of two estimates.

    One is its score, less the dev rows' excess of score over accuracy; it tends to be high. The
    other, average thresholded confidence, tends to be low: a text counts if it reaches the score
    below which lay as many dev rows as were wrong.
    """
    right = profile.right or 0
    excess = np.trapezoid(profile.certainty, LEVELS) - right
    return (certainty - excess + (certainty >= np.interp(1 - right, LEVELS, profile.certainty))) / 2
