"""Durations and sizes as people write them."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

_SECONDS = {"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600}
_MEGABYTES = {"": 1, "kb": 1e-3, "k": 1e-3, "mb": 1, "m": 1, "gb": 1e3, "g": 1e3}
_TERM = re.compile(r"(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*")


def _in(units: Mapping[str, float], examples: str) -> BeforeValidator:
    def parse(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = value.strip().lower()
        terms = _TERM.findall(text)
        named = [unit for _, unit in terms]
        is_vague = "" in named and len(named) > 1  # 1h30
        if not terms or _TERM.sub("", text) or is_vague or not units.keys() >= set(named):
            raise ValueError(f"write it like {examples}")
        return sum(float(number) * units[unit] for number, unit in terms)

    return BeforeValidator(parse)


Seconds = Annotated[float, _in(_SECONDS, "90s, 20m or 1h30m"), Field(gt=0)]
Megabytes = Annotated[float, _in(_MEGABYTES, "500kB, 50MB or 1GB"), Field(ge=0)]
