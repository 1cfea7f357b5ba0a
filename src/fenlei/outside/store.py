"""A file of answers, each kept as it comes so that no text is ever asked twice."""

import hashlib
import json
import secrets
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from fenlei.errors import SettingsError
from fenlei.files import StrPath, check_writable

_APPLICATION_ID = 0x66656E6C  # "fenl"


class AnswerStore:
    """Keyed by model and text, so one file serves any pool. Without `path` it lives in memory."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self._opened: sqlite3.Connection | None = None

    def get(self, salt: bytes, texts: Iterable[str]) -> dict[str, bytes]:
        """By text, for those that it holds."""
        query = "SELECT logits FROM answers WHERE key = ?"
        with self._database() as database:
            rows = {text: database.execute(query, [_key(salt, text)]).fetchone() for text in texts}
        return {text: row[0] for text, row in rows.items() if row}

    def put(self, salt: bytes, answers: Mapping[str, bytes]) -> None:
        with self._database() as database:
            rows = ((_key(salt, text), answer) for text, answer in answers.items())
            database.executemany("REPLACE INTO answers VALUES (?, ?)", rows)

    def is_empty(self) -> bool:
        return not (self._opened and self._opened.execute("SELECT 1 FROM answers").fetchone())

    def close(self) -> None:
        if self._opened:
            self._opened.close()

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        """One transaction. It is opened at first use, so that a refused run leaves no file."""
        try:
            self._opened = self._opened or _open(self.path)
            with self._opened:
                yield self._opened
        except sqlite3.Error as error:
            raise SettingsError(
                f"{self.path}: cannot keep the teacher's answers: {error}. Check the free space on "
                "its disk, or give `cache=` another name."
            ) from None


@contextmanager
def run_store(
    cache: StrPath | None, out: StrPath | None, *, is_paid: bool
) -> Iterator[AnswerStore]:
    """In `cache`; else beside `out`, until the run ends well or, if they were paid for, for good.

    With neither, paid answers are in a temporary file, which a run that fails leaves and names.
    """
    path = Path(cache) if cache else Path(f"{Path(out).resolve()}.answers") if out else None
    is_kept = bool(cache or (out and is_paid))
    if is_paid and path is None:
        path = Path(tempfile.gettempdir(), f"fenlei-{secrets.token_hex(8)}.answers")
    with closing(AnswerStore(path)) as store:
        try:
            yield store
        except BaseException as error:
            if path and not store.is_empty():
                error.add_note(f"The teacher's answers so far are kept: use cache={str(path)!r}")
            raise
    if path and not is_kept:
        path.unlink(missing_ok=True)


def salt_of(facts: object) -> bytes:
    """From all that a model's answers depend on, as JSON values."""
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).digest()


def _key(salt: bytes, text: str) -> bytes:
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), key=salt, digest_size=16).digest()


def _open(path: Path | None) -> sqlite3.Connection:
    if path:
        check_writable(path)
        path.parent.mkdir(parents=True, exist_ok=True)
    is_new = not (path and path.exists() and path.stat().st_size)
    database = sqlite3.connect(path or ":memory:")
    if is_new:
        database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise sqlite3.DatabaseError("it is another program's database")
    database.execute("CREATE TABLE IF NOT EXISTS answers (key PRIMARY KEY, logits)")
    return database
