"""The part of `auto` that uses a pretrained encoder: as a member of a blend, and as a teacher."""

from dataclasses import replace
from functools import partial

import numpy as np

from fenlei.arrays import Floats
from fenlei.auto import settings
from fenlei.auto.budget import EncoderForecast, ngram_seconds, spell
from fenlei.auto.hard_rows import within
from fenlei.auto.quick import QuickModels
from fenlei.auto.trials import Tried
from fenlei.data.dataset import Dataset
from fenlei.fitting.answer_cache import AnswerCache
from fenlei.fitting.blending import BLEND, averaged, blend
from fenlei.fitting.candidate import Candidate, rate_of
from fenlei.fitting.fit import fit
from fenlei.fitting.job import Job
from fenlei.fitting.pseudo_labels import agreed, answered, with_pseudo_labels
from fenlei.fitting.recipes import encoder_for
from fenlei.inference.model import Model, without_training_weights
from fenlei.zoo.parts import Blank, Pretrained
from fenlei.zoo.recipe import Preset
from fenlei.zoo.registry import RECIPES


class Teacher:
    def __init__(self, quick: QuickModels, asked: Preset, rows_to_score: int) -> None:
        self._quick, self._asked, self._rows_to_score = quick, asked, rows_to_score
        self._budget, self._trials, self._limits = quick.budget, quick.trials, quick.constraints
        self._job, self._pool = replace(quick.job, pool=()), quick.job.pool
        self._is_dev_small = len(self._job.dev) <= settings.SMALL_DEV
        # A student is the only way to use an encoder that the constraints may rule out.
        self._needs_student = bool(self._pool and (self._limits.min_rate or self._limits.max_size))

    def add_all(self) -> None:
        """The encoder and its student. Given time, both again, from what the two agree on."""
        if not (forecast := self._weigh()):
            return
        share = 0.5 if self._needs_student else 1
        if (
            not (encoder := self._add_encoder("encoder", self._job, forecast, share))
            or not self._pool
        ):
            return
        rows = int(settings.SECOND_SHARE * self._budget.left * forecast.training_rate)
        rows = min(rows, len(self._pool) // 2)
        goes_on = rows >= max(settings.FEWEST_SECOND_ROWS, 3 * len(self._job.train))
        lesson = self._add_student(
            "student", encoder, 0.25 if goes_on else 0.8, is_last=not goes_on
        )
        if not (goes_on and lesson):
            return
        job = with_pseudo_labels(self._job, *agreed(*lesson, rows))
        if encoder := self._add_encoder("second encoder", job, forecast, 0.5):
            self._add_student("second student", encoder, 0.8, is_last=True)

    def _weigh(self) -> EncoderForecast | None:
        """A forecast if an encoder is worth the time, and is at hand."""
        if not (reason := self._quick.why_no_network(self._job)):
            from fenlei.hub.fetching import fetch_within

            name = encoder_for(self._asked.section(Pretrained), self._job.train.texts)
            forecast = EncoderForecast.measure(self._job, name)
            if not (reason := self._why_not(forecast)):
                with self._job.progress.task(f"Fetching {name}", None):
                    missing = fetch_within(name, self._budget.left / 3)
                if not missing:
                    return EncoderForecast.measure(self._job, name)
                reason = f"{name} cannot be fetched: {missing}; or name another"
        self._trials.pass_over("encoder", reason)
        return None

    def _why_not(self, forecast: EncoderForecast) -> str | None:
        if not self._pool and 0 < self._limits.max_size * 1e6 < forecast.size:
            return "it is larger than the size asked for, and there is no pool for a student"
        if not self._pool and forecast.rate < 0.02 * self._limits.min_rate:
            return "it is far below the rate asked for, and there is no pool for a student"
        rows = len(self._job.train)
        wanted = max(min(settings.FEWEST_EXAMPLES, 6 * rows), settings.LEAST_SHARE * rows)
        fixed = forecast.loading_seconds + forecast.finishing_seconds
        needed = (fixed + wanted / forecast.training_rate) / (1 - settings.SCORING_SHARE)
        if needed < self._budget.left:
            return None
        return f"on this machine it needs a budget of {spell(1.4 * needed + self._budget.spent)}"

    def _add_encoder(
        self, name: str, job: Job, forecast: EncoderForecast, share: float
    ) -> AnswerCache | None:
        budget, first = self._budget, self._first()
        scoring = min(settings.SCORING_SHARE * budget.left, self._rows_to_score / forecast.rate)
        order = np.random.default_rng(0).permutation(len(job.dev))
        dev = job.dev.take(np.sort(order[: settings.ENCODER_DEV_ROWS]))
        after = forecast.finishing_seconds + scoring + 3 * len(dev) / forecast.rate
        deadline = budget.moment(share, less=after)
        examples = (deadline - budget.moment(0) - forecast.loading_seconds) * forecast.training_rate
        if examples < 2:
            self._trials.pass_over(name, "too little time is left")
            return None
        job = replace(self._with_recipe(job), dev=dev, deadline=deadline)
        made: list[AnswerCache] = []

        def make() -> Candidate:
            made.append(AnswerCache(without_training_weights(fit(within(examples, job)).model)))
            return self._blended(first, made[0])

        name = f"{first.name} + {name}"
        both = self._trials.attempt(name, make, is_favoured=self._is_dev_small)
        if both and both.rate < self._limits.min_rate:
            self._quick.add_blend(f"quicker {name}", first, made[0], 1)
        return made[0] if both else None

    def _with_recipe(self, job: Job) -> Job:
        """A blank helps with few rows. With many, its pattern only makes every text longer."""
        part, blank = self._asked.section(Pretrained), self._asked.section(Blank)
        int8 = part.int8 is not False  # comparing it on dev would cost too much time
        chosen = {"encoder": part.model_dump() | {"int8": int8}, "select": "last"}
        is_few = len(self._job.train) < settings.MOST_ROWS_FOR_BLANK * len(job.task.labels)
        recipe = RECIPES["bert"]
        if is_few or blank.pattern != "auto":
            recipe = RECIPES["cloze"].configure(blank.model_dump())
        once = {} if job.soft_targets is None else {"epochs": 1}
        return replace(job, recipe=self._quick.configured(recipe).configure(chosen, once))

    def _first(self) -> Tried:
        """The best model without an encoder in it, within the constraints if any is."""
        quick = (one for one in self._trials.standing if not one.candidate.model.scorer.is_slow)
        return min(quick, key=lambda one: (bool(self._trials.fault_of(one)), one.rank))

    def _affordable(self, second: Model) -> float:
        """The share of dev and test rows that there is time to hand on."""
        seconds = self._budget.left * (0.3 if self._needs_student else 0.8) - 5
        answers = rate_of(second, self._job.dev.texts) * seconds
        return float(np.clip(answers / self._rows_to_score, 0, 1))

    def _add_student(
        self, name: str, encoder: AnswerCache, share: float, *, is_last: bool
    ) -> tuple[Model, Dataset, Floats] | None:
        """The student, and what it was taught. It has the rest of the pool without labels."""
        quick, teacher = self._quick, self._trials.strongest
        if not teacher.candidate.model.scorer.is_slow:
            self._trials.pass_over(
                name, "the encoder added nothing on dev, so has nothing to teach"
            )
            return None
        order = np.random.default_rng(self._job.seed).permutation(len(self._pool))
        pool = [self._pool[row] for row in order]
        # Each text costs the teacher's answer, and the student's learning of it.
        sample = Dataset(pool[:2000], [""] * len(pool[:2000]))
        learning = ngram_seconds(replace(self._job, train=sample)) / len(sample)
        scoring = 0 if self._needs_student else self._rows_to_score / teacher.rate
        seconds = share * (self._budget.left - scoring) - quick.linear_seconds
        count = int(min(len(pool), seconds / (1 / teacher.rate + 4 * learning)))
        if count < min(len(pool), len(self._job.train) / 4):
            self._trials.pass_over(name, "too little time is left")
            return None
        lesson: list[tuple[Dataset, Floats]] = []

        def make() -> Candidate:
            model, texts = teacher.candidate.model, pool[:count]
            answers = model.scorer.score_rows(texts, self._job.progress, until)
            lesson.append(answered(model, texts, answers))
            job = with_pseudo_labels(self._job, *lesson[0])
            return fit(replace(job, recipe=quick.linear, pool=pool[len(answers[1]) :]))

        until = self._budget.moment(0) + seconds - 4 * learning * count
        self._job.progress.note(f"{teacher.name} will label up to {count:,} texts of the pool")
        student = self._trials.attempt(
            f"{quick.linear.name} {name}", make, is_favoured=self._is_dev_small
        )
        if not student:
            return None
        if is_last:
            quick.add_fast(f"fast {name}", student, with_pseudo_labels(self._job, *lesson[0]), 0.6)
            self._add_blend(encoder)
        return student.candidate.model, *lesson[0]

    def _add_blend(self, encoder: AnswerCache) -> None:
        first, size = self._first(), encoder.model.bundle.size()
        if not first.name.endswith("student") or 0 < self._limits.max_size * 1e6 < size:
            return
        name = f"{first.name} + encoder"
        if self._limits.min_rate:
            self._quick.add_blend(name, first, encoder, self._affordable(encoder.model))
        else:
            make = partial(self._blended, first, encoder)
            self._trials.attempt(name, make, is_favoured=self._is_dev_small)

    def _blended(self, first: Tried, encoder: AnswerCache) -> Candidate:
        share = self._affordable(encoder.model)
        if self._is_dev_small and share == 1:
            return averaged(first.candidate, encoder, self._job, settings.ENCODER_WEIGHT)
        return blend(first.candidate, [encoder], self._job, BLEND, share)
