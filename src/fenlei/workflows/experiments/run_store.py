"""A comparison's folder: each run is stored as it ends, so that a killed comparison goes on."""

import json
from dataclasses import asdict
from pathlib import Path

from fenlei.data.dataset import Splits
from fenlei.errors import FenleiError
from fenlei.evaluation.comparison import Run
from fenlei.files import check_writable, write_text

_MARK = "data.json"


class RunStore:
    def __init__(self, folder: Path, splits: Splits) -> None:
        self.folder = folder
        data = {name: part.sha256() for name, part in vars(splits).items()}
        claim_folder(folder / _MARK, json.dumps(data), "a comparison on other data")

    def model_folder(self, key: str) -> Path:
        return self.folder / "models" / key

    def get(self, key: str) -> Run | None:
        try:
            return Run(**json.loads((self.folder / "runs" / f"{key}.json").read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):  # a damaged record is run again
            return None

    def put(self, key: str, run: Run) -> Run:
        write_text(
            self.folder / "runs" / f"{key}.json",
            json.dumps(asdict(run), separators=(",", ":")) + "\n",
        )
        return run


def claim_folder(mark: Path, content: str, other: str) -> None:
    """The mark's folder must be new, empty, or marked alike by an earlier run."""
    folder = mark.parent
    check_writable(mark)
    if mark.is_file():
        if mark.read_bytes().strip() != content.encode():
            raise FenleiError(f"{folder}: holds {other}. Choose another --out.")
    elif folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise FenleiError(f"{folder}: holds other files. Choose a new or empty folder for --out.")
    else:
        write_text(mark, content + "\n")
