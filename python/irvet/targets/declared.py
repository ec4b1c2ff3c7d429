"""Reads the contracts that users declare with `irvet.contract`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .adapter import PassSpec, UsageError

USERS_PREDICATE = "A user's predicate"


class Predicates:
    """Users' conditions, by the names that reports give them."""

    def __init__(self) -> None:
        self.by_name: dict[str, Callable[[Any], object]] = {}

    def name_of(self, condition: Any) -> str:
        if isinstance(condition, str):
            return condition
        name = str(getattr(condition, "__name__", ""))
        known = next((name for name, other in self.by_name.items() if other is condition), None)
        if known is None:
            known = name if name.isidentifier() and name not in self.by_name else f"predicate-{len(self.by_name) + 1}"
            self.by_name[known] = condition
        return known

    def spec(self, name: str, summary: str, declared: Any) -> PassSpec:
        if declared is None:
            return PassSpec(name, summary)
        lists = {
            key: [self.name_of(each) for each in getattr(declared, key)] for key in ("needs", "ensures", "preserves")
        }
        spec = PassSpec(name, summary, declared.numerics, list(declared.waives), idempotent=declared.idempotent)
        spec.needs, spec.ensures, spec.preserves = lists.values()
        return spec

    def summaries(self) -> dict[str, str]:
        return dict.fromkeys(self.by_name, USERS_PREDICATE)

    def unmet(self, program: Any) -> list[str]:
        unmet = []
        for name, holds in self.by_name.items():
            try:
                unmet += [] if holds(program) else [name]
            except Exception as error:
                raise UsageError(f"the condition {name} raised {type(error).__name__}: {error}") from error
        return unmet
