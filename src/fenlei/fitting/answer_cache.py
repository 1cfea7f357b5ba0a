"""A slow model's answers, kept as they come so that no text is ever asked twice."""

import hashlib
import json
import sqlite3
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fenlei.errors import SettingsError
from fenlei.files import check_writable
from fenlei.inference.model import Model
from fenlei.inference.scorer import Scored
from fenlei.progress import Progress

_APPLICATION_ID = 0x66656E6C  # "fenl"
_STORE = "REPLACE INTO answers VALUES (?, ?)"


class AnswerCache:
    """Keyed by model and text, so one file serves any pool. Without `path` it lives in memory."""

    def __init__(self, model: Model, path: Path | None = None) -> None:
        self.model = model
        scorer, files = model.manifest.scorer.identity(), model.bundle.digests()
        facts = {"files": files, "scorer": scorer, "labels": model.labels}
        self._salt = hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).digest()
        self._database = _open(path)

    def logits(self, texts: Sequence[str], progress: Progress) -> Scored:
        """`Model.logits`."""
        keys = list(map(self._key, texts))
        found = {key: self._stored(key) for key in keys}
        due = {key: text for key, text in zip(keys, texts, strict=True) if found[key] is None}
        order = list(due)
        with progress.task(f"Asking {self.model.manifest.recipe}", len(due)) as advance:
            for rows in self.model.scorer.slices(list(due.values())):
                chunk = order[rows]
                packed = np.column_stack(self.model.logits([due[key] for key in chunk]))
                answers = dict(zip(chunk, map(bytes, packed.astype("<f4")), strict=True))
                with self._database:
                    self._database.executemany(_STORE, answers.items())
                found |= answers
                advance(len(chunk))
        table = np.frombuffer(b"".join(found[key] or b"" for key in keys), "<f4")
        table = table.reshape(len(keys), len(self.model.labels) + 1)
        return table[:, :-1].copy(), table[:, -1] > 0

    def count_kept(self, texts: Sequence[str]) -> int:
        return sum(self._stored(self._key(text)) is not None for text in texts)

    def close(self) -> None:
        self._database.close()

    def _key(self, text: str) -> bytes:
        content = text.encode("utf-8", "surrogatepass")
        return hashlib.blake2b(content, key=self._salt, digest_size=16).digest()

    def _stored(self, key: bytes) -> bytes | None:
        row = self._database.execute("SELECT logits FROM answers WHERE key = ?", [key]).fetchone()
        return row and row[0]


def _open(path: Path | None) -> sqlite3.Connection:
    if path:
        check_writable(path)
        path.parent.mkdir(parents=True, exist_ok=True)
    is_new = not (path and path.exists() and path.stat().st_size)
    try:
        database = sqlite3.connect(path or ":memory:")
        if is_new:
            database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise sqlite3.DatabaseError("it is another program's database")
        database.execute("CREATE TABLE IF NOT EXISTS answers (key PRIMARY KEY, logits)")
    except sqlite3.Error as error:
        raise SettingsError(
            f"{path}: cannot keep the teacher's answers: {error}. Give `cache=` another name."
        ) from None
    return database
