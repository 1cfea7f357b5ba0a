"""The models of `auto` that need no pretrained encoder, each made to fit the constraints."""

from dataclasses import replace

from fenlei.auto import settings
from fenlei.auto.budget import Budget, ngram_seconds, spell
from fenlei.auto.settings import Constraints
from fenlei.auto.trials import Trials, Tried
from fenlei.bundle.manifest import LINEAR
from fenlei.errors import SettingsError
from fenlei.extras import has_extra
from fenlei.fitting.answer_cache import AnswerCache
from fenlei.fitting.blending import BLEND, blend
from fenlei.fitting.candidate import rate_of
from fenlei.fitting.fit import add_network, fit
from fenlei.fitting.job import Job
from fenlei.inference.model import Model
from fenlei.lexicon import BUILT_IN
from fenlei.progress import OutOfTime
from fenlei.zoo.recipe import Recipe
from fenlei.zoo.registry import FAST, LEXICAL, NGRAM
from fenlei.zoo.settings import Blending


class QuickModels:
    def __init__(self, job: Job, constraints: Constraints, budget: Budget, trials: Trials) -> None:
        self.job, self.constraints, self.budget, self.trials = job, constraints, budget, trials
        self.linear = self.configured(NGRAM)  # the best recipe of that kind within the constraints
        self.linear_seconds = 0.0  # that it took, with any pool
        self._ngram_seconds = 0.0

    def configured(self, recipe: Recipe) -> Recipe:
        return recipe.configure({"class_weights": self.constraints.class_weights})

    def add_from_names(self) -> None:
        try:
            self._add_linear("lexical", replace(self.job, recipe=self.configured(LEXICAL)))
        except OutOfTime:
            raise self._too_short(2 * self.budget.spent, "lexical") from None
        self.trials.pass_over("other model", "there is no labelled row to judge one by")

    def add_ngram(self) -> Tried:
        """Without the pool, so that some model is there at once."""
        budget, job = self.budget, replace(self.job, pool=())
        needed = budget.spent + (expected := ngram_seconds(job))
        try:
            if budget.left < 0.5 * expected:
                raise OutOfTime
            linear = self._add_linear("ngram", replace(job, recipe=self.linear))
        except OutOfTime:
            raise self._too_short(needed, "ngram") from None
        self._ngram_seconds = self.linear_seconds
        assert linear is not None
        room = self.constraints.max_size * 1e6
        if not 0 < room < linear.size:
            return linear
        table, labels = len(linear.candidate.model.bundle.files[LINEAR]), len(job.task.labels)
        ngrams = (room - (linear.size - table) - 1000 - 4 * labels) // (6 + 2 * labels)
        self.linear = self.linear.configure({"max_weights": max(100, int(ngrams)) * labels})
        return self._add_linear("smaller ngram", replace(job, recipe=self.linear)) or linear

    def add_lexical(self, ngram: Tried) -> Tried:
        """With the pool. Returns the best linear model that meets the constraints."""
        recipe = self.configured(LEXICAL).configure({"text": self.linear.settings()["text"]})
        if 0 < self.constraints.max_size * 1e6 < ngram.size + BUILT_IN.stat().st_size:
            self.trials.pass_over("lexical", "the size asked for leaves no room for its lexicon")
        else:
            found = self._add_linear("lexical", replace(self.job, recipe=recipe), replaces=ngram)
            if found and not self.trials.fault_of(found):
                self.linear = recipe
                return found
        job = replace(self.job, recipe=self.linear)
        found = self._add_linear("ngram with the pool", job, replaces=ngram) if job.pool else None
        return found if found and not self.trials.fault_of(found) else ngram

    def add_fast(self, name: str, linear: Tried, job: Job, share: float) -> None:
        """`share` is of the time that is left."""
        room = self.constraints.max_size * 1e6 - linear.size
        if reason := self.why_no_network(job):
            return self.trials.pass_over(name, reason)
        if self.constraints.max_size and room < 1e6:
            return self.trials.pass_over(name, "the size asked for leaves no room for its network")
        recipe = self.configured(FAST)
        if self.constraints.max_size:
            words = (room - 5e5) / (4 * recipe.settings()["embedding"]["dim"] + 12)
            recipe = recipe.configure({"vocabulary": min(int(words), 30_000)})
        deadline = self.budget.moment(share, less=settings.TORCH_SECONDS / 2 + self._ngram_seconds)
        job = replace(job, recipe=recipe, deadline=deadline)
        both = self.trials.attempt(name, lambda: add_network(linear.candidate, job))
        if both and both.rate < self.constraints.min_rate:
            second = AnswerCache(Model(both.candidate.model.bundle.members()[1], job.threads))
            self.add_blend(f"quicker {name}", linear, second, recipe.section(Blending).hand_on)
        return None

    def add_blend(self, name: str, first: Tried, second: AnswerCache, most: float) -> None:
        """It hands on at most the share `most`, and no more than the rate asked for allows."""
        if least := settings.RATE_MARGIN * self.constraints.min_rate:
            spare = 1 / least - 1 / first.rate
            most = min(most, spare * rate_of(second.model, self.job.dev.texts))
        if most * len(self.job.dev) >= 1:
            self.trials.attempt(
                name, lambda: blend(first.candidate, [second], self.job, BLEND, most)
            )

    def why_no_network(self, job: Job) -> str | None:
        if not has_extra("train"):
            return 'it needs the `train` extra: pip install ".[train]"'
        # Finding the words takes about as long as ngram does, and cannot be stopped.
        finding = min(
            self._ngram_seconds * len(job.train) / len(self.job.train), ngram_seconds(job)
        )
        needed = settings.TORCH_SECONDS + 4 * finding
        return f"it needs at least {spell(needed)} more" if self.budget.left < needed else None

    def _add_linear(self, name: str, job: Job, replaces: Tried | None = None) -> Tried | None:
        before = self.budget.spent
        found = self.trials.attempt(name, lambda: fit(job), replaces)
        self.linear_seconds = self.budget.spent - before
        return found

    def _too_short(self, needed: float, quickest: str) -> SettingsError:
        enough = spell(1.5 * max(needed, self.budget.spent, self.budget.seconds))
        return SettingsError(
            f"A time budget of {spell(self.budget.seconds)} is too short for any model on this "
            f"data. The quickest is {quickest}: give `time_budget={enough!r}`, or "
            f"`model={quickest!r}` without a budget."
        )
