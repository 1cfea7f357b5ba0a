"""`auto`: the best model that a time budget allows. `docs/models/auto.md` gives its plan."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fenlei.auto import settings
from fenlei.auto.budget import Budget, EncoderForecast, ngram_seconds, spell
from fenlei.auto.settings import Constraints
from fenlei.auto.trials import Trials, Tried
from fenlei.bundle.manifest import LINEAR
from fenlei.data.dataset import Splits
from fenlei.errors import SettingsError, warn
from fenlei.extras import has_extra
from fenlei.fitting.answer_cache import AnswerCache
from fenlei.fitting.blending import BLEND, blend
from fenlei.fitting.candidate import Candidate, rate_of, with_scores
from fenlei.fitting.fit import add_network, fit
from fenlei.fitting.job import Job
from fenlei.fitting.recipes import encoder_for
from fenlei.fitting.teaching import answered, with_pseudo_labels
from fenlei.inference.model import Model, without_training_weights
from fenlei.lexicon import BUILT_IN
from fenlei.progress import Bounded, OutOfTime
from fenlei.zoo.parts import Pretrained
from fenlei.zoo.recipe import Preset, Recipe
from fenlei.zoo.registry import FAST, LEXICAL, NGRAM, RECIPES
from fenlei.zoo.settings import Blending


def search(
    asked: Preset,
    job: Job,
    splits: Splits,
    pool: list[str],
    started: float,
    save: Callable[[Model], None],
) -> Model:
    """It varies `job.recipe`. Of the test rows it sees only the number, to allow time for them."""
    budget = Budget(started, asked.section(Constraints).time_budget)
    job = replace(job, progress=Bounded(job.progress, started + settings.OVERRUN * budget.seconds))
    trials, rows = (
        Trials(asked.section(Constraints), job, save),
        len(job.dev) + len(splits.test or ()),
    )
    try:
        _Plan(asked, job, budget, trials, pool, rows).follow()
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


class _Plan:
    def __init__(
        self,
        asked: Preset,
        job: Job,
        budget: Budget,
        trials: Trials,
        pool: list[str],
        rows_to_score: int,
    ) -> None:
        self._job, self._budget, self._trials, self._pool = job, budget, trials, pool
        self._constraints, self._rows_to_score = asked.section(Constraints), rows_to_score
        self._encoder = asked.section(Pretrained)
        self._linear = self._configured(NGRAM)
        self._ngram_seconds = 0.0
        # A student is the only way to use an encoder that the constraints may rule out.
        self._needs_student = bool(
            pool and (self._constraints.min_rate or self._constraints.max_size)
        )

    def follow(self) -> None:
        linear = self._first_ngram()
        if linear.rate < self._constraints.min_rate:
            return  # nothing is quicker
        linear = self._add_lexical(linear)
        # Before any encoder, which may come to nothing after taking all the time that is left.
        self._add_fast("fast", linear, self._job, settings.FAST_SHARES[bool(self._pool)])
        forecast = self._weigh_encoder()
        encoder = self._add_encoder(forecast) if forecast else None
        if self._pool:
            self._add_student(encoder)

    def _add_lexical(self, ngram: Tried) -> Tried:
        """The better of the two that meets the constraints. Later steps build on its recipe."""
        recipe = LEXICAL.configure({"text": self._linear.settings()["text"]})
        job = replace(self._job, recipe=self._configured(recipe))
        if 0 < self._constraints.max_size * 1e6 < ngram.size + BUILT_IN.stat().st_size:
            self._trials.pass_over("lexical", "the size asked for leaves no room for its lexicon")
            return ngram
        found = self._trials.attempt("lexical", lambda: fit(job), replaces=ngram)
        if not found or self._trials.fault_of(found):
            return ngram
        self._linear = job.recipe
        return found

    def _first_ngram(self) -> Tried:
        budget = self._budget
        needed = budget.spent + (expected := ngram_seconds(self._job))
        try:
            if budget.left < 0.5 * expected:
                raise OutOfTime
            before = budget.spent
            linear = self._add_linear("ngram", self._job)
        except OutOfTime:
            enough = spell(1.5 * max(needed, budget.spent, budget.seconds))
            raise SettingsError(
                f"A time budget of {spell(budget.seconds)} is too short for any model on this "
                f"data. The quickest is ngram: give `time_budget={enough!r}`, or "
                "`model='ngram'` without a budget."
            ) from None
        self._ngram_seconds = budget.spent - before
        assert linear is not None
        room = self._constraints.max_size * 1e6
        if not 0 < room < linear.size:
            return linear
        table = len(linear.candidate.model.bundle.files[LINEAR])
        labels = len(self._job.task.labels)
        ngrams = (room - (linear.size - table) - 1000 - 4 * labels) // (4 + 2 * labels)
        self._linear = self._linear.configure({"max_weights": max(100, int(ngrams)) * labels})
        return self._add_linear("smaller ngram", self._job) or linear

    def _add_linear(self, name: str, job: Job) -> Tried | None:
        return self._trials.attempt(name, lambda: fit(replace(job, recipe=self._linear)))

    def _why_no_network(self, job: Job) -> str | None:
        if not has_extra("train"):
            return 'it needs the `train` extra: pip install ".[train]"'
        # Finding the words takes about as long as ngram does, and cannot be stopped.
        needed = settings.TORCH_SECONDS + 4 * self._ngram_seconds * len(job.train) / len(
            self._job.train
        )
        return f"it needs at least {spell(needed)} more" if self._budget.left < needed else None

    def _add_fast(self, name: str, linear: Tried, job: Job, share: float) -> None:
        room = self._constraints.max_size * 1e6 - linear.size
        if reason := self._why_no_network(job):
            return self._trials.pass_over(name, reason)
        if self._constraints.max_size and room < 1e6:
            return self._trials.pass_over(name, "the size asked for leaves no room for its network")
        recipe = self._configured(FAST)
        if self._constraints.max_size:
            words = (room - 5e5) / (4 * recipe.settings()["embedding"]["dim"] + 12)
            recipe = recipe.configure({"vocabulary": min(int(words), 30_000)})
        deadline = self._budget.moment(share, less=settings.TORCH_SECONDS / 2 + self._ngram_seconds)
        job = replace(job, recipe=recipe, deadline=deadline)
        both = self._trials.attempt(name, lambda: add_network(linear.candidate, job))
        if both and both.rate < self._constraints.min_rate:
            second = AnswerCache(Model(both.candidate.model.bundle.members()[1], job.threads))
            self._add_blend(f"quicker {name}", linear, second, recipe.section(Blending).hand_on)
        return None

    def _weigh_encoder(self) -> EncoderForecast | None:
        """A forecast if an encoder is worth the time, and is at hand."""
        if not (reason := self._why_no_network(self._job)):
            from fenlei.hub.fetching import fetch_within

            name = encoder_for(self._encoder, self._job.train.texts)
            forecast = EncoderForecast.measure(self._job, name)
            if not (reason := self._why_no_encoder(forecast)):
                with self._job.progress.task(f"Fetching {name}", None):
                    missing = fetch_within(name, self._budget.left / 3)
                if not missing:
                    return EncoderForecast.measure(self._job, name)
                reason = f"{name} cannot be fetched ({missing}); set HF_ENDPOINT, or name another"
        self._trials.pass_over("encoder", reason)
        return None

    def _why_no_encoder(self, forecast: EncoderForecast) -> str | None:
        if not self._pool and 0 < self._constraints.max_size * 1e6 < forecast.size:
            return "it is larger than the size asked for, and there is no pool for a student"
        if not self._pool and forecast.rate < 0.02 * self._constraints.min_rate:
            return "it is far below the rate asked for, and there is no pool for a student"
        wanted = max(settings.FEWEST_EXAMPLES, settings.LEAST_SHARE * len(self._job.train))
        fixed = forecast.loading_seconds + forecast.finishing_seconds
        needed = (fixed + wanted / forecast.training_rate) / (1 - settings.SCORING_SHARE)
        if needed < self._budget.left:
            return None
        return f"on this machine it needs a budget of {spell(1.4 * needed + self._budget.spent)}"

    def _add_encoder(self, forecast: EncoderForecast) -> AnswerCache | None:
        job, budget = self._job, self._budget
        first = self._trials.best or self._trials.strongest
        scoring = min(settings.SCORING_SHARE * budget.left, self._rows_to_score / forecast.rate)
        dev = job.dev.take(
            np.random.default_rng(0).permutation(len(job.dev))[: settings.ENCODER_DEV_ROWS]
        )
        after = forecast.finishing_seconds + scoring + 3 * len(dev) / forecast.rate
        int8 = self._encoder.int8 is not False  # comparing it on dev would cost too much time
        chosen = {"encoder": self._encoder.model_dump() | {"int8": int8}, "select": "last"}
        recipe = self._configured(RECIPES["bert"]).configure(chosen)
        deadline = budget.moment(0.5 if self._needs_student else 1, less=after)
        if deadline < budget.moment(0) + forecast.loading_seconds:
            self._trials.pass_over("encoder", "too little time is left")
            return None
        made: list[AnswerCache] = []

        def make() -> Candidate:
            model = fit(replace(job, recipe=recipe, dev=dev, deadline=deadline)).model
            made.append(AnswerCache(without_training_weights(model)))
            return blend(first.candidate, made, job, BLEND, self._affordable(model))

        name = f"{first.name} + encoder"
        both = self._trials.attempt(name, make)
        if both and both.rate < self._constraints.min_rate:
            self._add_blend(f"quicker {name}", first, made[0], 1)
        return made[0] if both else None

    def _affordable(self, second: Model) -> float:
        """The share of dev and test rows that there is time to hand on."""
        seconds = self._budget.left * (0.3 if self._needs_student else 0.8) - 5
        answers = rate_of(second, self._job.dev.texts) * seconds
        return float(np.clip(answers / self._rows_to_score, 0, 1))

    def _add_blend(self, name: str, first: Tried, second: AnswerCache, most: float) -> None:
        if least := settings.RATE_MARGIN * self._constraints.min_rate:
            spare = 1 / least - 1 / first.rate
            most = min(most, spare * rate_of(second.model, self._job.dev.texts))
        if most * len(self._job.dev) >= 1:
            self._trials.attempt(
                name, lambda: blend(first.candidate, [second], self._job, BLEND, most)
            )

    def _add_student(self, encoder: AnswerCache | None) -> None:
        job, teacher = self._job, self._trials.strongest
        # Each text costs the teacher's answer, and the student's learning of it.
        each = 1 / teacher.rate + 2 * self._ngram_seconds / len(job.train)
        count = int(min(len(self._pool), (0.8 * self._budget.left - self._ngram_seconds) / each))
        if count < min(len(self._pool), len(job.train) / 4):
            return self._trials.pass_over("student", "too little time is left")
        order = np.random.default_rng(job.seed).permutation(len(self._pool))[:count]
        texts = [self._pool[row] for row in order]
        taught: list[Job] = []

        def make() -> Candidate:
            model = teacher.candidate.model
            answers = AnswerCache(model).logits(texts, job.progress)
            taught.append(with_pseudo_labels(job, *answered(model, texts, answers)))
            return fit(replace(taught[0], recipe=self._linear))

        self._job.progress.note(f"{teacher.name} will label {count:,} texts of the pool")
        if not (student := self._trials.attempt(f"{self._linear.name} student", make)):
            return None
        self._add_fast("fast student", student, taught[0], 0.6)
        students = [tried for tried in self._trials.tried if tried.name.endswith("student")]
        student = min(students, key=lambda t: (bool(self._trials.fault_of(t)), t.candidate.error))
        if encoder and not 0 < self._constraints.max_size * 1e6 < encoder.model.bundle.size():
            most = self._affordable(encoder.model)
            self._add_blend(f"{student.name} + encoder", student, encoder, most)
        return None

    def _configured(self, recipe: Recipe) -> Recipe:
        return recipe.configure({"class_weights": self._constraints.class_weights})
