"""Contracts for passes that are written in Python."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar, Union

Pass = TypeVar("Pass")
Condition = Union[str, Callable[[Any], object]]


@dataclass(frozen=True)
class Contract:
    needs: tuple[Condition, ...] = ()
    ensures: tuple[Condition, ...] = ()
    preserves: tuple[Condition, ...] = ()
    numerics: str = "rounding"
    waives: tuple[str, ...] = ()
    idempotent: bool = False


# A TVM pass takes no attributes, and an instrument is told only its name.
TVM_CONTRACTS: dict[str, Contract] = {}


def is_from_tvm(kind: type) -> bool:
    return any(base.__module__.startswith("tvm.") for base in kind.__mro__)


def contract(
    *,
    needs: Condition | Iterable[Condition] = (),
    ensures: Condition | Iterable[Condition] = (),
    preserves: Condition | Iterable[Condition] = (),
    numerics: str = "rounding",
    waive: str | Iterable[str] = (),
    idempotent: bool = False,
) -> Callable[[Pass], Pass]:
    """Declares what a pass needs and promises. The pass itself is left as it is.

    A condition is a name, or a predicate on what the pass takes: an `onnx.ModelProto`, or TVM's `IRModule`.
    """

    def listed(given: Any) -> tuple[Any, ...]:
        return (given,) if isinstance(given, str) or callable(given) else tuple(given)

    declared = Contract(listed(needs), listed(ensures), listed(preserves), numerics, listed(waive), idempotent)

    def attach(made: Any) -> Any:
        is_tvm_class = isinstance(made, type) and is_from_tvm(made)
        if is_tvm_class or is_from_tvm(type(made)):
            TVM_CONTRACTS[made.__name__ if is_tvm_class else str(made.info.name)] = declared
        else:
            made.irvet_contract = declared
        return made

    return attach
