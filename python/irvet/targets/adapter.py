"""What an adapter tells irvet. Adapters translate and declare; they never judge."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Protocol

from ..repro.excerpt import Excerpt, excerpt

Header = dict[str, Any]
Reply = tuple[Header, list[bytes]]


class UsageError(Exception):
    """The user's file or name is at fault. The message is one line."""


class Failed(Exception):
    """A pass failed in a way that its adapter can name, which then serves as the site."""

    def __init__(self, message: str, site: str) -> None:
        super().__init__(message)
        self.site = site


class Untranslatable(Exception):
    """One side says something that the other cannot. It is irvet's gap, and never a pass's bug."""


class OwnFault(Exception):
    """irvet's own code failed while it served a pass."""


class Runtime(Protocol):
    name: str
    # Whether a run costs as much as hundreds of cases.
    is_slow: bool

    def run(self, model: bytes, inputs: list[Header], data: list[bytes]) -> Reply: ...


@dataclass
class PassSpec:
    name: str
    summary: str = ""
    numerics: str = "rounding"
    waives: list[str] = field(default_factory=list)
    # False for a pass that leaves its family on purpose, which is then tested only when it is named.
    in_group: bool = True
    # Conditions by name: the adapter's own, or irvet's.
    needs: list[str] = field(default_factory=list)
    ensures: list[str] = field(default_factory=list)
    preserves: list[str] = field(default_factory=list)
    idempotent: bool = False
    # Its work is on names, order or spelling, so any change at all counts as firing.
    changes_form: bool = False
    # Passes to run before it, which meet its needs or give it something to do.
    requires: list[str] = field(default_factory=list)
    # The time of a case with it, beside one with a plain pass.
    cost: float = 1
    # Operators that its code names.
    mentions: list[str] = field(default_factory=list)
    # The share of its cases whose program the family draws itself.
    own_share: float = 0


@dataclass
class Description:
    version: str
    passes: list[PassSpec]
    default_pipeline: list[str]
    # Whether `transform` runs any set of passes, even none, as one unit, and ["default"] as the target's users do.
    runs_sets: bool = True
    # The contract of a run with no pass, which every other run includes.
    control: PassSpec = field(default_factory=lambda: PassSpec(""))
    # What the usual call needs, and changes on purpose, beyond the passes of its pipeline.
    default: PassSpec = field(default_factory=lambda: PassSpec(""))
    # Whether the passes are Python, so that their results may depend on the interpreter's hash seed.
    in_python: bool = True
    # Operators, each with a dtype, that the target cannot run.
    missing_kernels: list[tuple[str, str]] = field(default_factory=list)
    # The vendors whose operators it takes, beside the standard ones.
    domains: list[str] = field(default_factory=list)
    # Whether a run with no pass rewrites some programs, which must then not count as each pass's doing.
    control_rewrites: bool = False
    # The only operators that such a run may remove from live, straight-line code, if that is known.
    control_removes: list[str] | None = None
    # Those that `Adapter.unmet` checks, each with its summary.
    conditions: dict[str, str] = field(default_factory=dict)
    # Whether the adapter is an OwnAdapter.
    has_own_programs: bool = False
    # The time that one call may take, over the usual.
    slowness: float = 1
    # How many own programs it would rather be told of before it runs the first.
    cases_at_once: int = 1


def form_passes(names: str) -> list[PassSpec]:
    return [PassSpec(name, changes_form=True) for name in names.split()]


class Adapter:
    """A family's subclass also has a method `answer_VERB(data)` for each question that its C++ half asks.

    One that needs the request's header too is `serve_VERB(header, parts)`.
    """

    # The module that a `repro.py` is cut from, and its check of a pair for each property that is not about values.
    checks: ClassVar[str]
    pair_checks: ClassVar[dict[str, str]]

    def __init__(self, module_name: str, description: Description) -> None:
        self.module = sys.modules[module_name]
        self.description = description
        # As in passes/foreign/shortcuts.h, for the request that is being answered.
        self.rehearses = False

    def family(self) -> Header:
        """Its name, and for a hosted one what it can express."""
        raise NotImplementedError

    def apply(self, data: bytes, passes: list[str], again: bool) -> Reply:
        """With no part if nothing changed. `again` says that the answer must not come from a cache."""
        raise NotImplementedError

    def as_one_file(self, data: bytes, files: dict[str, Path | bytes]) -> bytes:
        """A program with the files that it refers to, by their names, put inside it."""
        raise NotImplementedError

    def runtime(self) -> Runtime | None:
        raise NotImplementedError

    def reference(self) -> Runtime | None:
        """A second implementation, if the runtime is the target itself. It then has `TARGET:kernels`."""
        return None

    def deafness(self) -> str | None:
        """How the target shows that its passes cannot be switched off, if it does. It could then blame none."""
        return None

    def newest_edition(self) -> int:
        """The last of its family's that the target takes, or 0 for no limit."""
        return 0

    def unmet(self, data: bytes) -> list[str]:
        return []

    def crash_site(self, error: BaseException) -> str:
        """What tells two crashes at one place apart."""
        return ""

    def refusal(self, data: bytes, error: BaseException) -> str | None:
        """Why the target need not take the program on which it raised, if so. The exception is then nobody's bug."""
        return None

    def transform_source(self) -> Excerpt | None:
        """Defines `transform(program, passes)` without irvet, if that can be done."""
        return excerpt(self.module.__name__, "transform")

    def short_script(self, request: Header, beside: dict[str, bytes]) -> str | None:
        """A `repro.py` that holds its own program and inputs, if one shows the failure."""
        return None

    def check_call(self, broken: str) -> str | None:
        """The expression with which a `repro.py` shows the breach, if there is one."""
        check = self.pair_checks.get(broken)
        return check and f"{check}(before, optimize(before))"
