"""Questions for Z3, which irvet has and a worker does not. A request that needs answers is sent again with them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...targets.adapter import Header


class Query(NamedTuple):
    # The unknowns are the integers `s0`, `s1` and so on.
    unknowns: int
    # In SMT-LIB.
    formula: str


class Answer(NamedTuple):
    is_impossible: bool
    # None if there are none, or if Z3 gave up.
    values: list[int] | None


class Unsolved(BaseException):
    """No handler of a failure may stop it."""

    def __init__(self, queries: Sequence[Query]) -> None:
        super().__init__()
        self.queries = queries


class Solver:
    def __init__(self, request: Header) -> None:
        self.known = {Query(*query): Answer(*answer) for query, answer in request.get("solved", ())}

    def answers(self, queries: Sequence[Query]) -> list[Answer]:
        if unsolved := [query for query in dict.fromkeys(queries) if query not in self.known]:
            raise Unsolved(unsolved)
        return [self.known[query] for query in queries]
