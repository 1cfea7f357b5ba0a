"""A model whose members are models: each lies whole in a subfolder, and opens on its own too."""

import hashlib
from collections.abc import Iterator, Mapping

from fenlei.bundle.manifest import MANIFEST, MEMBERS, Manifest
from fenlei.bundle.storage import Bundle, is_for_training


def member(bundle: Bundle, name: str) -> Bundle:
    files = _Subfolder(bundle.files, name)
    return Bundle(Manifest.model_validate_json(bundle.files[f"{name}/{MANIFEST}"]), files)


def member_files(first: Bundle, second: Bundle) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for folder, bundle in zip(MEMBERS, (first, second), strict=True):
        own = dict(bundle.files)
        digests = {name: hashlib.sha256(content).hexdigest() for name, content in own.items()}
        own[MANIFEST] = bundle.amend(files=digests).manifest.to_json()
        files |= {f"{folder}/{name}": content for name, content in own.items()}
    return files


def slimmed(bundle: Bundle) -> Bundle:
    """In memory, without the weights that only further training needs."""
    names = (name for name in bundle.files if not is_for_training(name))
    return Bundle(bundle.manifest, {name: bundle.files[name] for name in names})


class _Subfolder(Mapping[str, bytes]):
    def __init__(self, files: Mapping[str, bytes], folder: str) -> None:
        self._files, self._prefix = files, f"{folder}/"

    def __getitem__(self, name: str) -> bytes:
        return self._files[self._prefix + name]

    def __iter__(self) -> Iterator[str]:
        inside = (name for name in self._files if name.startswith(self._prefix))
        names = (name.removeprefix(self._prefix) for name in inside)
        return (name for name in names if name != MANIFEST)

    def __len__(self) -> int:
        return sum(1 for _ in self)
