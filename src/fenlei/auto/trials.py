"""What `auto` has tried, and which of it is the best that meets the user's constraints."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from fenlei.auto.settings import Constraints
from fenlei.bundle.manifest import Trial
from fenlei.errors import FenleiError, SettingsError
from fenlei.fitting.candidate import Candidate, rate_of
from fenlei.fitting.job import Job
from fenlei.inference.model import Model, with_record
from fenlei.progress import OutOfTime


@dataclass(frozen=True)
class Tried:
    name: str
    candidate: Candidate
    rate: float
    size: int
    rank: float  # the lowest is the best; as a rule, its error on dev


class Trials:
    """Saves each new best model at once, so that it is there however the run ends."""

    def __init__(self, constraints: Constraints, job: Job, save: Callable[[Model], None]) -> None:
        self._job, self._constraints, self._save = job, constraints, save
        self._log: list[Trial] = []
        self.tried: list[Tried] = []
        self.best: Tried | None = None
        self._replaced: Tried | None = None

    @property
    def standing(self) -> list[Tried]:
        return [tried for tried in self.tried if tried is not self._replaced]

    @property
    def strongest(self) -> Tried:
        """Constraints aside. Of equals, the earliest, which is the simplest."""
        return min(self.standing, key=lambda tried: tried.rank)

    def attempt(
        self,
        name: str,
        make: Callable[[], Candidate],
        replaces: Tried | None = None,
        *,
        is_favoured: bool = False,
    ) -> Tried | None:
        """None if it fails, once some model exists to fall back on.

        It wins over the model that it `replaces` whatever dev says, as it has that one inside it.
        If it `is_favoured`, it wins over all before it unless dev shows clearly that it is worse.
        """
        self._job.progress.note(f"Trying {name}")
        started = time.monotonic()
        try:
            candidate = make()
            rate = rate_of(candidate.model, self._job.dev.texts or list(self._job.pool))
        except KeyboardInterrupt:
            self.pass_over(name, "interrupted", time.monotonic() - started)
            raise
        except (OutOfTime, FenleiError) as error:
            if not self.tried:
                raise
            self.pass_over(name, str(error) or "ran out of time", time.monotonic() - started)
            return None
        rank = candidate.error
        if is_favoured:
            gaps = candidate.errors - self.strongest.candidate.errors
            if gaps.mean() <= 2 * gaps.std() / len(gaps) ** 0.5:
                rank = min(rank, self.strongest.rank - 1e-6)
        records = 5000 + 400 * len(self._job.task.labels)  # trials and test scores still to come
        tried = Tried(name, candidate, rate, candidate.model.bundle.size() + records, rank)
        score = candidate.score if len(self._job.dev) else None
        figures = {"score": score, "rate": round(rate), "size": tried.size}
        self._log.append(Trial(name=name, seconds=round(time.monotonic() - started, 1), **figures))
        self.tried.append(tried)
        if replaces and not self.fault_of(tried):
            self._replaced = replaces
        best = self.best
        is_better = not best or best is replaces or rank < best.rank
        if is_kept := is_better and not self.fault_of(tried):
            self.best = tried
            self._save(self.result())
        if score is not None:
            self._job.progress.note(f"{name}: {score:.2%} on dev" + "; kept" * is_kept)
        return tried

    def pass_over(self, name: str, reason: str, seconds: float = 0.0) -> None:
        self._log.append(Trial(name=name, outcome=reason, seconds=round(seconds, 1)))
        self._job.progress.note(f"No {name}: {reason}")

    def fault_of(self, tried: Tried) -> str | None:
        if tried.rate < self._constraints.min_rate:
            return "slower than the rate asked for"
        return (
            "larger than the size asked for"
            if 0 < self._constraints.max_size * 1e6 < tried.size
            else None
        )

    def result(self) -> Model:
        """The best model, with the trials so far in its manifest."""
        if self.best is None:
            raise self._nothing_fits()
        outcomes = {tried.name: self._outcome(tried, self.best) for tried in self.tried}
        trials = [
            trial.model_copy(update={"outcome": trial.outcome or outcomes[trial.name]})
            for trial in self._log
        ]
        return with_record(self.best.candidate.model, trials=trials)

    def _outcome(self, tried: Tried, best: Tried) -> str:
        if tried is best:
            is_bound = self._constraints.min_rate or self._constraints.max_size
            if not len(self._job.dev):
                return "chosen"
            if best.rank < best.candidate.error:
                return "chosen: the best taught, and no worse on dev beyond noise"
            return "chosen: the best on dev" + " within the constraints" * bool(is_bound)
        behind = best.candidate.score - tried.candidate.score
        if behind < 0 and best.rank < best.candidate.error:
            return self.fault_of(tried) or "within noise on dev"
        return self.fault_of(tried) or (
            f"{behind * 100:.2f} points lower on dev" if behind > 0 else "no better on dev"
        )

    def _nothing_fits(self) -> SettingsError:
        rate, size = self._constraints.min_rate, self._constraints.max_size
        near = min(self.tried, key=lambda t: max(rate / t.rate, size and t.size / (size * 1e6)))
        wanted = [f"`min_rate={rate:g}`"] * bool(rate) + [f"`max_size='{size:g}MB'`"] * bool(size)
        return SettingsError(
            f"No model meets {' and '.join(wanted)}, so none was saved. The nearest is "
            f"{near.name}, at {near.rate:,.0f} texts a second and {near.size / 1e6:.3g} MB. Ask "
            "for no more than that."
        )
