"""Serves the passes of a hosted family. families/hosted/family.h of the C++ sources says what a recipe is."""

from __future__ import annotations

import functools
import json
import re
import traceback
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import numpy as np

from ..targets.adapter import Adapter, Description, Failed, Header, OwnFault, Reply, Untranslatable, UsageError
from ..targets.declared import Predicates
from ..worker.tensors import DTYPES, arrays_in, dtype_name, reply_with
from .hosted_family import HostedFamily

KEPT_PROGRAMS = 1024
KEPT_BYTES = 1 << 30
# A family in a user's file has no exception of irvet's to raise.
GAPS = (Untranslatable, NotImplementedError)

Answer = TypeVar("Answer")


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def own_work(function: Callable[..., Answer], *arguments: Any) -> Answer:
    """What a family's own code raises is not the pass's doing."""
    try:
        return function(*arguments)
    except GAPS as gap:
        raise Untranslatable(first_line(gap)) from gap
    except Exception as error:
        raise OwnFault(traceback.format_exc()) from error


def with_special_floats(members: Header) -> Any:
    return float(members["float"]) if "float" in members else members


class Made:
    """The program of one recipe, and what has been worked out of it."""

    def __init__(self, family: HostedFamily, program: Any) -> None:
        self.family = family
        self.program = program
        self.was_made_twice = False

    @functools.cached_property
    def fault(self) -> str | None:
        return own_work(self.family.check, self.program)

    def text(self, lift: Callable[[Any], str] | None) -> bytes:
        try:
            return own_work(lift, self.program).encode() if lift else b""
        except Untranslatable:
            return b""

    @functools.cached_property
    def lifted(self) -> list[bytes]:
        return [self.text(self.family.lift), self.text(self.family.lift_signature)]

    @functools.cached_property
    def saved(self) -> bytes:
        return own_work(self.family.save, self.program)

    def is_same_as(self, other: Made) -> bool:
        same = self.family.same
        return own_work(same, self.program, other.program) if same else self.saved == other.saved


def loaded(family: HostedFamily, file: bytes) -> Made:
    try:
        made = Made(family, family.load(file))
    except Exception as error:
        raise UsageError(f"it cannot be read as {family.name}: {first_line(error)}") from error
    if made.fault:
        raise UsageError(f"it is not well-formed {family.name}: {made.fault}")
    return made


def lowered(family: HostedFamily, text: bytes) -> Made:
    try:
        made = Made(family, family.lower(json.loads(text, object_hook=with_special_floats)))
    except Untranslatable:
        raise
    except Exception as error:
        raise Untranslatable(f"{family.name} does not take the program: {first_line(error)}") from error
    if made.fault:
        raise Untranslatable(f"what irvet built in {family.name} is ill-formed: {made.fault}")
    return made


class HostedAdapter(Adapter):
    checks = f"{__package__}.hosted_checks"
    pair_checks: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("well-typed", "runs", "same-dtypes", "same-shapes"), "changes_types"),
        "well-formed": "is_ill_formed",
    }

    def __init__(
        self, module_name: str, description: Description, family: HostedFamily, make_pass: Callable[[str], Any]
    ) -> None:
        super().__init__(module_name, description)
        self.hosted = family
        self.make_pass = functools.cache(make_pass)
        self.predicates = Predicates()
        # By recipe, and by whether its passes were rehearsed.
        self.recent: dict[tuple[bytes, bool], Made] = {}
        # As a runtime.
        self.name = family.name
        self.is_slow = family.is_slow

    def family(self) -> Header:
        return self.hosted.described()

    def run_pass(self, name: str, before: Made) -> Made:
        result, kind = self.hosted.run_pass(self.make_pass(name), before.program), type(before.program)
        if not isinstance(result, kind):
            raise Failed(f"it returned {type(result).__name__}, and not {kind.__name__}", "wrong result")
        return Made(self.hosted, result)

    def given(self, recipe: bytes, name: str) -> bytes:
        """The recipe of what a pass takes, where that is the program in another form."""
        return recipe

    def keep(self, recipe: bytes, made: Made) -> Made:
        if len(self.recent) >= KEPT_PROGRAMS or len(recipe) * len(self.recent) > KEPT_BYTES:
            del self.recent[next(iter(self.recent))]
        self.recent[self.key_of(recipe)] = made
        return made

    def key_of(self, recipe: bytes) -> tuple[bytes, bool]:
        return recipe, self.rehearses and recipe.count(b"\0") > 2

    def made(self, recipe: bytes) -> Made:
        if kept := self.recent.get(self.key_of(recipe)):
            return kept
        kind, *earlier, last, _ = recipe.split(b"\0")
        if earlier:
            name = last.decode()
            return self.keep(recipe, self.run_pass(name, self.made(self.given(recipe[: -len(last) - 1], name))))
        if kind == b"program":
            return self.keep(recipe, lowered(self.hosted, last))
        return self.keep(recipe, loaded(self.hosted, last if kind == b"saved" else bytes.fromhex(last.decode())))

    def apply(self, data: bytes, passes: list[str], again: bool) -> Reply:
        (name,) = passes
        if self.rehearses:
            return self.apply_to_kept(data, name, again)
        # A pass can spoil the program that it is given, so a failure counts only on one that is built anew.
        try:
            if "malformed" not in (reply := self.apply_to_kept(data, name, again))[0]:
                return reply
        except Untranslatable:
            raise
        except Exception:
            pass
        self.recent.clear()
        return self.apply_to_kept(data, name, again)

    def apply_to_kept(self, data: bytes, name: str, again: bool) -> Reply:
        before, after = self.made(self.given(data, name)), self.made(data + name.encode() + b"\0")
        if again and not after.was_made_twice:
            second = self.run_pass(name, before)
            after.was_made_twice = second.is_same_as(after)
            after = after if after.was_made_twice else second
        if self.did_nothing_itself(data, name, before, after):
            return {}, []
        # Equality may overlook what is ill-formed, so the form is checked first.
        if after.fault:
            return {"malformed": after.fault, "site": self.gist_of(after.fault)}, []
        return {}, [] if before.is_same_as(after) else after.lifted

    def did_nothing_itself(self, data: bytes, name: str, before: Made, after: Made) -> bool:
        return False

    def gist_of(self, message: str) -> str:
        """The words of a message that stay the same whenever one bug strikes."""
        return " ".join(re.findall(r"\b[A-Za-z]{2,}\b", message)[:6])

    def unmet(self, data: bytes) -> list[str]:
        return self.predicates.unmet(self.made(data).program)

    def answer_lift(self, data: bytes) -> Reply:
        made = self.made(data)
        if not data.startswith(b"saved"):
            return {}, [own_work(self.hosted.lift, made.program).encode(), b""]
        if not any(made.lifted):
            try:
                own_work(self.hosted.lift_signature or self.hosted.lift, made.program)
            except Untranslatable as gap:
                raise UsageError(str(gap)) from gap
        return {}, made.lifted

    def answer_show(self, data: bytes) -> Reply:
        made = self.made(data)
        return {}, [made.text(self.hosted.show or self.hosted.lift)]

    def answer_save(self, data: bytes) -> Reply:
        return {}, [self.made(data).saved]

    def runtime(self) -> HostedAdapter:
        return self

    def run(self, model: bytes, inputs: list[Header], data: list[bytes]) -> Reply:
        if lacking := {tensor["dtype"] for tensor in inputs} - {*DTYPES, *self.hosted.dtypes}:
            return {"unsupported": f"irvet cannot give {min(lacking)} to {self.name}"}, []
        try:
            results = self.hosted.run(self.made(model).program, list(arrays_in(inputs, data).values()))
            outputs = [np.asarray(result) for result in results]
        except Exception as error:
            return {"error": first_line(error)}, []
        if not all(map(dtype_name, outputs)):
            return {"unsupported": "an output has a type that irvet lacks"}, []
        return reply_with(outputs)
