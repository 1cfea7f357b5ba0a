"""One file being labelled: what the page asks of it, and the changes that it makes."""

import threading
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from fenlei.errors import FenleiError
from fenlei.inference.model import Model, with_record
from fenlei.labelling.changes import check_change
from fenlei.labelling.corpus import Corpus, Labels, key_of
from fenlei.labelling.estimate import learning_curve
from fenlei.labelling.export import write_export
from fenlei.labelling.learner import Learner
from fenlei.labelling.ledger import Ledger
from fenlei.labelling.lessons import Homework
from fenlei.labelling.offers import Offers
from fenlei.labelling.store import Event, Store
from fenlei.text.normalize import Normalizer

Json = dict[str, Any]

_SHOWN_CHARACTERS, _RANKED, _LISTED, _REVIEWED = 5000, 9, 50, 20


class Desk:
    """Safe to share between threads. Each call first hears what other processes have stored."""

    def __init__(
        self, corpus: Corpus, store: Store, words: dict[str, str], hierarchy: str | None
    ) -> None:
        self.corpus, self._store, self._hierarchy = corpus, store, hierarchy
        self._lock, self._ledger = threading.RLock(), Ledger(corpus, store.news())
        self._offers = Offers(len(corpus.texts), self._ledger)
        self._normalizer = Normalizer.fit([])
        chunks = self._normalizer.chunks(corpus.texts)
        self._searched = [text for chunk in chunks for text in chunk.strings()]
        self.learner = Learner(corpus.texts, self._homework)
        ledger, self.changed = self._ledger, None
        if ledger.digest not in (None, digest := corpus.digest):
            self.changed = {"kept": len(ledger.decisions), "unmatched": len(ledger.unmatched)}
        # A label that was renamed or removed stays so, though the same command names it again.
        events = [
            {"action": "add", "name": name, "words": about}
            for name, about in words.items()
            if name not in ledger.ever_named or (about and ledger.words.get(name, about) != about)
        ]
        if digest != ledger.digest:
            events.append({"action": "open", "digest": digest})
        with store.writing():
            for event in events:
                store.append(event | {"request": uuid.uuid4().hex})
        ledger.extend(store.news())

    def change(self, event: Event) -> None:
        with self._lock, self._store.writing(), self._current() as ledger:
            if event["request"] not in ledger.requests:
                check_change(event, ledger, self.corpus)
                self._store.append(event)

    def state(self) -> Json:
        with self._current() as ledger:
            counts: Counter[str] = Counter()
            for labels, count in ledger.sets.items():
                counts.update(dict.fromkeys(labels or (), count))
            curve, lesson = learning_curve(ledger), self.learner.lesson
            is_sought = self.learner.suspects is None and bool(ledger.given)
            return {
                "file": self.corpus.path.resolve().name,
                "reading": self.corpus.roles.describe(),
                "texts": len(self.corpus.texts),
                "labelled": ledger.sets.total() - ledger.sets[None],
                "skipped": sum(one.labels is None for one in ledger.decisions.values()),
                "several": ledger.several,
                "hierarchy": self._hierarchy
                or ("##" if any("##" in n for n in ledger.words) else None),
                "labels": [{"name": name, "count": counts[name]} for name in ledger.words],
                "changed": self.changed,
                "model": {
                    "ready": lesson.model is not None,
                    "busy": self.learner.is_busy,
                    "rows": lesson.rows,
                    "problem": lesson.problem,
                },
                "estimate": curve[-1] if curve else None,
                "curve": curve,
                "review": None if is_sought else len(self._doubted()),
            }

    def next(self, client: str, count: int) -> list[Json]:
        with self._current():
            return [
                self._item(*one) for one in self._offers.next(client, count, self.learner.lesson)
            ]

    def page(self, client: str, label: str) -> list[Json]:
        with self._current():
            return self._items(self._offers.page(client, label, self.learner.lesson), "page")

    def item(self, key: str) -> list[Json]:
        return self._items([self.corpus.items[key]] if key in self.corpus.items else [], "chosen")

    def search(self, query: str) -> list[Json]:
        """Texts with any of its words. Those with most come first, and then the undecided."""
        words = self._normalizer([query]).strings()[0].split()[:10]
        hits = Counter(n for word in words for n, text in enumerate(self._searched) if word in text)
        with self._current() as ledger:
            found = sorted(hits, key=lambda item: (-hits[item], not ledger.is_open(item)))
            return self._items(found[:_LISTED], "search")

    def history(self, start: int) -> list[Json]:
        with self._current() as ledger:
            return self._items(
                islice(reversed(ledger.decisions), start, start + _LISTED), "history"
            )

    def review(self) -> list[Json]:
        with self._current():
            return [self._item(n, "review", better) for n, better in self._doubted()[:_REVIEWED]]

    def export(self, output: Path) -> None:
        with self._current() as ledger:
            labelled, several, model = ledger.labelled(), ledger.several, self._model()
        write_export(output, self.corpus, labelled, several, model)

    def save_model(self) -> Path:
        """Beside the store. Its own scores were on texts chosen for being hard, so they go."""
        with self._current() as ledger:
            model, curve = self._model(), learning_curve(ledger)
        if model is None:
            raise FenleiError("There is no model of these labels yet. Try again in a moment.")
        note = "It was saved while labelling, and its accuracy is not measured."
        if curve:
            note = (
                "It was saved while labelling. Its suggestions for the last {rows} random texts "
                "were {accuracy:.0%} right (95% interval: {low:.0%} to {high:.0%})."
            ).format(**curve[-1])
        folder = self._store.path.resolve().with_name(f"{self.corpus.path.resolve().stem}-model")
        data = model.manifest.data.model_copy(update={"name": self.corpus.path.name})
        with_record(model, scores={}, notes=[note], data=data).save(folder)
        return folder

    @contextmanager
    def _current(self) -> Iterator[Ledger]:
        with self._lock:
            if events := self._store.news():
                self._ledger.extend(events)
                self.learner.wake()
            yield self._ledger

    def _homework(self) -> Homework:
        with self._lock:
            ledger = self._ledger
            skipped = [item for item in ledger.decisions if ledger.labels_of(item) is None]
            words, seed = dict(ledger.words), ledger.revision
            return Homework(
                ledger.labelled(), skipped, words, ledger.several, self._hierarchy, seed
            )

    def _model(self) -> Model | None:
        """None if it has a label that has since been renamed or removed."""
        model = self.learner.lesson.model
        return model if model and self._ledger.words.keys() >= set(model.labels) else None

    def _doubted(self) -> list[tuple[int, Labels | None]]:
        ledger = self._ledger
        found = [*((n, None) for n in self.corpus.conflicts), *(self.learner.suspects or ())]
        return [
            (item, better if better and ledger.words.keys() >= set(better) else None)
            for item, better in found
            if item in ledger.given and item not in ledger.decisions
            if ledger.labels_of(item) is None or ledger.labels_of(item) != better
        ]

    def _items(self, items: Iterable[int], how: str) -> list[Json]:
        with self._current():
            return [self._item(item, how) for item in items]

    def _item(self, item: int, how: str, better: Labels | None = None) -> Json:
        """`better` replaces the model's suggestion, as the model has learned the file's label."""
        ledger, whole, model = self._ledger, self.corpus.texts[item], self._model()
        text, decision, labels = (
            whole[:_SHOWN_CHARACTERS],
            ledger.decisions.get(item),
            ledger.labels_of(item),
        )
        pieces, suggested, ranking = [(text, 0.0)], None, []
        if model and (answer := model.answers([whole], top_k=_RANKED)[0]).top:
            given = answer.labels if answer.labels is not None else [answer.label]
            suggested = list(better) if better else [name for name in given if name in ledger.words]
            ranking = [{"label": n, "score": score} for n, score in answer.top if n in ledger.words]
            toward = next((name for name in suggested if name in model.labels), None)
            pieces = model.explain(text, label=toward).pieces()
            suggested = suggested if ledger.several else suggested[:1] or None
        is_own = decision is not None and decision.labels is not None
        others = ledger.given.get(item, [])
        return {
            "id": key_of(whole),
            "text": text,
            "is_cut": len(text) < len(whole),
            "pieces": pieces,
            "labels": labels,
            "source": None if labels is None else "person" if is_own else "file",
            "skipped": decision is not None and not is_own,
            "suggested": suggested,
            "ranking": ranking,
            "how": how,
            "others": others if len(others) > 1 else [],
        }
