"""What a hosted family is made of. docs/families.md explains each field."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..targets.adapter import Header, UsageError
from ..worker.tensors import DTYPES

WORD = re.compile(r"[A-Za-z]\w*", re.ASCII)


def run_on_a_copy(a_pass: Any, program: Any) -> Any:
    return a_pass(copy.deepcopy(program))


@dataclass
class HostedFamily:
    name: str
    extension: str
    operators: Sequence[str]
    lower: Callable[[Header], Any]
    lift: Callable[[Any], str]
    run: Callable[[Any, list[Any]], Sequence[Any]]
    save: Callable[[Any], bytes]
    load: Callable[[bytes], Any]

    dtypes: Sequence[str] = ("f32",)
    features: Sequence[str] = ()
    # For each choice, its values with their weights. The first is the plainest.
    spellings: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    check: Callable[[Any], str | None] = lambda program: None
    show: Callable[[Any], str] | None = None
    same: Callable[[Any, Any], bool] | None = None
    # The entry around one opaque operator, for a program that `lift` cannot say.
    lift_signature: Callable[[Any], str] | None = None
    run_pass: Callable[[Any, Any], Any] = run_on_a_copy
    is_slow: bool = False

    def __post_init__(self) -> None:
        # They are written in case files and in the names of files.
        words = [self.name, *self.spellings, *(value for values in self.spellings.values() for value in values)]
        if wrong := [word for word in words if not WORD.fullmatch(str(word))]:
            raise UsageError(f"a family's name and spellings must be single words, and {wrong[0]!r} is not")
        if not re.fullmatch(r"\.\w+", self.extension):
            raise UsageError(f"a family's extension must be like '.toy', and {self.extension!r} is not")
        if not self.dtypes or not set(self.dtypes) <= {*DTYPES, "bf16"}:
            raise UsageError(f"a family's dtypes must be some of {', '.join(DTYPES)}, bf16")

    def described(self) -> Header:
        lists = {name: list(getattr(self, name)) for name in ("operators", "dtypes", "features")}
        spellings = [(f"{self.name}.{key}", [*values], [*values.values()]) for key, values in self.spellings.items()]
        return {"name": self.name, "extension": self.extension, **lists, "spellings": spellings}
