"""Serves a hosted family that draws, shrinks and compares programs itself. passes/foreign/own_session.cpp asks."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ...targets.adapter import Header, Reply, Untranslatable
from ...worker.tensors import arrays_in
from ..hosted import HostedAdapter, Made, own_work
from .solver import Solver
from .values import Sighting

# In a recipe, in place of a pass: the conversion into the form that the next pass takes.
CONVERSION = "as:"
LEAST_CANDIDATES = 3


@dataclass
class Comparing:
    numerics: str = "rounding"
    waived: Sequence[str] = ()
    # False if irvet's evaluator has compared the results.
    with_values: bool = True
    # None for those that the family chooses.
    inputs: list[Any] | None = None
    solver: Solver | None = None


@dataclass
class Failure:
    passes: list[str]
    property: str
    detail: str
    comparing: Comparing
    recipe: bytes


def comparing_in(header: Header, elements: list[bytes]) -> Comparing:
    inputs = list(arrays_in(header["inputs"], elements).values()) if "inputs" in header else None
    return Comparing(
        header["numerics"], header.get("waived", ()), header.get("with_values", True), inputs, Solver(header)
    )


def after_passes(recipe: bytes, names: Iterable[str]) -> bytes:
    return recipe + b"".join(name.encode() + b"\0" for name in names)


class OwnAdapter(HostedAdapter):
    def draw(self, name: str | None, parent: Any, rng: random.Random, ops: int) -> Any:
        """A program for a pass, near the parent if there is one. Raises Untranslatable if it finds none."""
        raise NotImplementedError

    def seeds_in(self, file: bytes) -> Iterable[Any]:
        raise NotImplementedError

    def smaller(self, program: Any, structure_only: bool) -> Sequence[Callable[[], Any]]:
        """Steps, the boldest first. Each gives a smaller program, or None."""
        raise NotImplementedError

    def written(self, program: Any) -> tuple[bytes, bytes]:
        """Text that `load` reads, and the outline."""
        raise NotImplementedError

    def compare(self, original: Any, given: Any, after: Any, comparing: Comparing) -> list[Sighting]:
        """`given` is the original in the form that the pass took."""
        raise NotImplementedError

    def impact(self, failure: Failure) -> tuple[bool, list[str]]:
        """As OwnImpact of families/own_program.h."""
        raise NotImplementedError

    def files(self, failure: Failure) -> dict[str, str]:
        raise NotImplementedError

    def expect(self, name: str, programs: list[Any]) -> None:
        """That pass is about to be run on these."""

    def form_for(self, name: str) -> str:
        """The form of program that a pass takes, or nothing if it takes any."""
        return ""

    def given(self, recipe: bytes, name: str) -> bytes:
        return after_passes(recipe, [CONVERSION + form]) if (form := self.form_for(name)) else recipe

    def given_in(self, before: bytes, after: bytes) -> bytes:
        is_result = after.startswith(before) and after != before
        return self.given(before, after[len(before) :].split(b"\0")[0].decode()) if is_result else before

    def pair_of(self, failure: Failure) -> tuple[Any, Any, Any]:
        """What `compare` takes."""
        after = after_passes(failure.recipe, failure.passes)
        recipes = (failure.recipe, self.given_in(failure.recipe, after), after)
        original, given, result = (self.made(recipe).program for recipe in recipes)
        return original, given, result

    def offered(self, name: str | None, programs: list[Any]) -> Reply:
        parts = []
        for program in programs:
            file, outline = self.written(program)
            self.keep(b"saved\0" + file + b"\0", Made(self.hosted, program))
            parts += [file, outline]
        if name is not None:
            self.expect(name, programs)
        return {}, parts

    def serve_draw(self, header: Header, parts: list[bytes]) -> Reply:
        parent = self.made(parts[0]).program if parts[0] else None
        program = own_work(self.draw, header["pass"], parent, random.Random(header["seed"]), header["ops"])
        return self.offered(header["pass"], [program])

    def serve_seeds_in(self, header: Header, parts: list[bytes]) -> Reply:
        return self.offered(None, list(self.seeds_in(parts[0])))

    def serve_smaller(self, header: Header, parts: list[bytes]) -> Reply:
        steps = self.smaller(self.made(parts[0]).program, header["structure_only"])
        taken: dict[int, Any] = {}
        place = min(header["first"], len(steps))
        while place < len(steps) and len(taken) < max(LEAST_CANDIDATES, self.description.cases_at_once // 12):
            if (program := steps[place]()) is not None:
                taken[place] = program
            place += 1
        parts = self.offered(header["pass"], list(taken.values()))[1]
        return {"taken": list(taken), "next": place, "steps": len(steps)}, parts

    def serve_compare(self, header: Header, parts: list[bytes]) -> Reply:
        before, after, *elements = parts
        programs = [self.made(recipe).program for recipe in (before, self.given_in(before, after), after)]
        try:
            sightings = own_work(self.compare, *programs, comparing_in(header, elements))
        except Untranslatable as gap:
            sightings = [Sighting("same-values", detail=str(gap))]
        return {"sightings": [vars(sighting) for sighting in sightings]}, []

    def serve_as_given(self, header: Header, parts: list[bytes]) -> Reply:
        before, after = parts
        given = self.given_in(before, after)
        if given == before:
            return {}, []
        return {"passes": [given[len(before) : -1].decode()]}, self.made(given).lifted

    def failure_in(self, header: Header, parts: list[bytes]) -> Failure:
        comparing = comparing_in(header, parts[1:])
        specs = [spec for spec in self.description.passes if spec.name in header["passes"]]
        comparing.waived = [name for spec in specs for name in spec.waives]
        return Failure(header["passes"], header["property"], header["detail"], comparing, parts[0])

    def serve_impact(self, header: Header, parts: list[bytes]) -> Reply:
        is_default, needs = self.impact(self.failure_in(header, parts))
        return {"default": is_default, "needs": needs}, []

    def serve_finding_files(self, header: Header, parts: list[bytes]) -> Reply:
        files = self.files(self.failure_in(header, parts))
        return {"names": list(files)}, [text.encode() for text in files.values()]
