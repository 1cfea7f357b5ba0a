"""A slow model's logits, kept as they come so that no text is ever asked twice."""

from collections.abc import Sequence

import numpy as np

from fenlei.inference.model import Model
from fenlei.inference.scorer import Scored
from fenlei.outside.store import AnswerStore, salt_of
from fenlei.progress import Progress


class AnswerCache:
    """Without `store` it lives in memory."""

    def __init__(self, model: Model, store: AnswerStore | None = None) -> None:
        self.model, self._store = model, store or AnswerStore()
        scorer, files = model.manifest.scorer.identity(), model.bundle.digests()
        self._salt = salt_of({"files": files, "scorer": scorer, "labels": model.labels})

    def logits(self, texts: Sequence[str], progress: Progress) -> Scored:
        """`Model.logits`."""
        found = self._store.get(self._salt, texts)
        due = [text for text in dict.fromkeys(texts) if text not in found]
        with progress.task(f"Asking {self.model.manifest.recipe}", len(due)) as advance:
            for rows in self.model.scorer.slices(due):
                packed = np.column_stack(self.model.logits(due[rows]))
                answers = dict(zip(due[rows], map(bytes, packed.astype("<f4")), strict=True))
                self._store.put(self._salt, answers)
                found |= answers
                advance(len(answers))
        table = np.frombuffer(b"".join(found[text] for text in texts), "<f4")
        table = table.reshape(len(texts), len(self.model.labels) + 1)
        return table[:, :-1].copy(), table[:, -1] > 0

    def count_kept(self, texts: Sequence[str]) -> int:
        return len(self._store.get(self._salt, texts))
