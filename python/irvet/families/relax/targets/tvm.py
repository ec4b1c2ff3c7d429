"""Apache TVM's own Relax passes."""

from __future__ import annotations

import functools
import inspect
from typing import Any

import tvm_ffi
from tvm import relax

from ....repro.excerpt import Excerpt, excerpt
from ....targets.adapter import PassSpec, Untranslatable
from ...hosted import Made
from .. import stock
from ..adapter import RelaxAdapter
from ..contracts import CONTRACTS, DEFAULT_PIPELINE

SUMMARY = "The Relax passes of Apache TVM"
PACKAGES = "apache-tvm==0.27.0.post1 apache-tvm-ffi==0.1.14.post0"


@functools.lru_cache(maxsize=4)
def tidied(made: Made) -> Any:
    """None if the tidying itself fails."""
    try:
        return stock.tidied(made.program)
    except Exception:
        return None


class Tvm(RelaxAdapter):
    def did_nothing_itself(self, data: bytes, name: str, before: Made, after: Made) -> bool:
        """A pass that only tidied would seem to fire on most anything, and be blamed for each bug of the tidying."""
        if super().did_nothing_itself(data, name, before, after):
            return True
        if name not in stock.TIDYING or data.startswith(b"saved") or tidied(before) is None:
            return False
        if not tvm_ffi.structural_equal(tidied(before), after.program):
            return False
        if after.fault:
            raise Untranslatable("CanonicalizeBindings, which it ends with, breaks this program")
        return True

    def transform_source(self) -> Excerpt | None:
        return excerpt(stock.__name__, "transform")


def needs_no_argument(name: str) -> bool:
    maker = getattr(relax.transform, name)
    if not name[0].isupper() or not inspect.isfunction(maker):
        return False
    return all(parameter.default is not parameter.empty for parameter in inspect.signature(maker).parameters.values())


def open_target(name: str) -> Tvm:
    specs = [spec for spec in CONTRACTS if hasattr(relax.transform, spec.name)]
    others = sorted(set(filter(needs_no_argument, dir(relax.transform))) - {spec.name for spec in specs})
    specs += [PassSpec(name, "irvet has no contract for it", in_group=False) for name in others]
    return Tvm(__name__, specs, DEFAULT_PIPELINE, stock.stock_pass)
