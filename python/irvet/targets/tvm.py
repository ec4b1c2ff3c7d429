"""Apache TVM's Relax passes, and a user's own. passes/foreign/relax_format.h says what a source holds."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import inspect
import json
import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import tvm
import tvm_ffi
from tvm import relax

from ..relax import stock
from ..relax.build import build_module
from ..relax.build_ops import BUILDERS
from ..relax.compat import identity
from ..relax.conditions import CONDITIONS, unmet_conditions
from ..relax.contracts import CONTRACTS, DEFAULT_PIPELINE, contract_of
from ..relax.execute import compiled, run_function
from ..relax.form import form_fault, gist_of
from ..relax.lift import entry_of, lift_module, lift_signature
from ..relax.spelling import CHOICES
from ..repro.excerpt import Excerpt, excerpt
from ..worker.tensors import DTYPE_NAMES, DTYPES, arrays_in, reply_with
from .adapter import Adapter, Description, Failed, Header, OwnFault, PassSpec, Reply, Untranslatable, UsageError
from .declared import Predicates, declared_for_tvm_pass

SUMMARY = "The Relax passes of Apache TVM"
PACKAGES = "apache-tvm==0.27.0.post1 apache-tvm-ffi==0.1.14.post0"

if TYPE_CHECKING:
    from .user_file import UserPasses

KEPT_MODULES = 48

USER_TRANSFORM = """\
def transform(module, passes):
    for name in passes:
        module = run_pass(PASSES[name], module)
    return module"""


class Made:
    """The module of one recipe, and what has been worked out of it."""

    def __init__(self, module: Any) -> None:
        self.module = module
        self.was_made_twice = False

    @functools.cached_property
    def fault(self) -> str | None:
        return form_fault(self.module)

    def text(self, lift: Callable[[Any], str]) -> bytes:
        try:
            return lift(self.module).encode()
        except Untranslatable:
            return b""
        except Exception as error:
            raise OwnFault(traceback.format_exc()) from error

    @functools.cached_property
    def lifted(self) -> list[bytes]:
        return [self.text(lift_module), self.text(lift_signature)]

    @functools.cached_property
    def tidied(self) -> Any:
        """None if the tidying itself fails."""
        try:
            return stock.tidied(self.module)
        except Exception:
            return None

    @functools.cached_property
    def function(self) -> Any:
        return compiled(self.module, entry_of(self.module))


def is_untouched(before: Any, after: Any) -> bool:
    was, now = ({identity(function) for function in module.functions.values()} for module in (before, after))
    return was == now


def first_module(kind: bytes, text: bytes) -> Made:
    if kind == b"saved":
        try:
            made = Made(tvm.ir.load_json(text.decode("utf-8-sig")))
        except Exception as error:
            raise UsageError(f"TVM {tvm.__version__} cannot read it: {str(error).splitlines()[0]}") from error
        if not isinstance(made.module, tvm.IRModule) or made.fault:
            raise UsageError(f"it is not a well-formed IRModule: {made.fault}")
        return made
    try:
        made = Made(build_module(json.loads(text)))
    except Untranslatable:
        raise
    except Exception as error:
        raise Untranslatable(f"Relax does not take the program: {str(error).splitlines()[0]}") from error
    if made.fault:
        raise Untranslatable(f"what irvet built in Relax is ill-formed: {made.fault}")
    return made


class Tvm(Adapter):
    def __init__(self, specs: list[PassSpec], pipeline: list[str], make_pass: Callable[[str], Any]) -> None:
        self.make_pass = functools.cache(make_pass)
        self.predicates = Predicates()
        self.recent: dict[bytes, Made] = {}
        self.name = f"TVM {tvm.__version__}"
        description = Description(
            self.name,
            specs,
            pipeline,
            runs_sets=False,
            in_python=False,
            conditions=dict(CONDITIONS),
            format="relax",
            operators=list(BUILDERS),
            spellings=[(f"relax.{key}", list(values), list(values.values())) for key, values in CHOICES.items()],
        )
        super().__init__(__name__, description)

    def run_pass(self, name: str, module: Any) -> Any:
        result = stock.run_pass(self.make_pass(name), module)
        if not isinstance(result, tvm.IRModule):
            raise Failed(f"it returned {type(result).__name__}, not an IRModule", "wrong result")
        return result

    def made(self, recipe: bytes) -> Made:
        if recipe not in self.recent:
            *earlier, last, _ = recipe.split(b"\0")
            if len(earlier) == 1:
                made = first_module(earlier[0], last)
            else:
                made = Made(self.run_pass(last.decode(), self.made(recipe[: -len(last) - 1]).module))
            if len(self.recent) >= KEPT_MODULES:
                del self.recent[next(iter(self.recent))]
            self.recent[recipe] = made
        return self.recent[recipe]

    def apply(self, data: bytes, passes: list[str], again: bool) -> Reply:
        (name,) = passes
        # A pass can spoil the types of the module that it is given, so a failure counts only on one that is built anew.
        with contextlib.suppress(Exception):
            if "malformed" not in (reply := self.apply_to_kept(data, name, again))[0]:
                return reply
        self.recent.clear()
        return self.apply_to_kept(data, name, again)

    def apply_to_kept(self, data: bytes, name: str, again: bool) -> Reply:
        before, after = self.made(data), self.made(data + name.encode() + b"\0")
        if again and not after.was_made_twice:
            second = self.run_pass(name, before.module)
            after.was_made_twice = tvm_ffi.structural_equal(second, after.module)
            after = after if after.was_made_twice else Made(second)
        if is_untouched(before.module, after.module):
            return {}, []
        # Structural equality may overlook a variable's type, so the form is checked first.
        fault = after.fault
        if self.only_tidied(data, name, before, after):
            if fault:
                raise Untranslatable("CanonicalizeBindings, which it ends with, breaks this program")
            return {}, []
        if fault:
            return {"malformed": fault, "site": gist_of(fault)}, []
        return {}, [] if tvm_ffi.structural_equal(before.module, after.module) else after.lifted

    def only_tidied(self, data: bytes, name: str, before: Made, after: Made) -> bool:
        """Such a pass would seem to fire on most anything, and be blamed for each bug of the tidying."""
        is_searched = name in stock.TIDYING and not data.startswith(b"saved")
        return is_searched and before.tidied is not None and tvm_ffi.structural_equal(before.tidied, after.module)

    def lift(self, data: bytes) -> list[bytes]:
        made = self.made(data)
        if not data.startswith(b"saved"):
            return [made.text(lift_module), b""]
        if not made.lifted[1]:
            try:
                lift_signature(made.module)
            except Untranslatable as gap:
                raise UsageError(str(gap)) from gap
        return made.lifted

    def show(self, data: bytes) -> list[bytes]:
        module = self.made(data).module
        lines = [line for line in module.script().splitlines() if not line.lstrip().startswith("# from ")]
        return ["\n".join(lines).encode(), tvm.ir.save_json(module).encode()]

    def unmet(self, data: bytes) -> list[str]:
        module = self.made(data).module
        return [*unmet_conditions(module), *self.predicates.unmet(module)]

    def runtime(self) -> Tvm:
        return self

    def run(self, model: bytes, inputs: list[Header], data: list[bytes]) -> Reply:
        if any(tensor["dtype"] not in DTYPES for tensor in inputs):
            return {"unsupported": "irvet cannot give bf16 to TVM"}, []
        try:
            outputs = run_function(self.made(model).function, list(arrays_in(inputs, data).values()))
        except Exception as error:
            return {"error": (str(error).strip() or type(error).__name__).splitlines()[0]}, []
        if any(output.dtype not in DTYPE_NAMES for output in outputs):
            return {"unsupported": "an output has a type that irvet lacks"}, []
        return reply_with(outputs)

    def load_error(self, model: bytes) -> str | None:
        """A module is not loaded apart from being run."""
        return None

    def refusal(self, data: bytes, error: BaseException) -> str | None:
        return None

    def crash_site(self, error: BaseException) -> str:
        return gist_of(str(error))

    def transform_source(self) -> Excerpt | None:
        return excerpt(stock.__name__, "transform")


class UserTvm(Tvm):
    """A pass of TVM's own keeps its contract when a user configures it."""

    def __init__(self, passes: UserPasses) -> None:
        super().__init__([], passes.pipeline, passes.by_name.__getitem__)
        self.passes = passes
        for name, own_name in passes.own_names.items():
            declared = getattr(passes.by_name[name], "irvet_contract", None) or declared_for_tvm_pass(own_name)
            known = None if declared else contract_of(own_name)
            spec = (
                dataclasses.replace(known, name=name, requires=[])
                if known
                else self.predicates.spec(name, "", declared)
            )
            if known and own_name in stock.MOVING_WEIGHTS:
                spec.waives = ["same-interface"]
            self.description.passes.append(spec)
        self.description.version = f"{passes.file} with {self.name}"
        self.description.conditions.update(self.predicates.summaries())

    def only_tidied(self, data: bytes, name: str, before: Made, after: Made) -> bool:
        return False

    def transform_source(self) -> Excerpt | None:
        found = self.passes.source()
        return found and found + excerpt(stock.__name__, "run_pass") + Excerpt([], [USER_TRANSFORM])


def needs_no_argument(name: str) -> bool:
    maker = getattr(relax.transform, name)
    if not name[0].isupper() or not inspect.isfunction(maker):
        return False
    return all(parameter.default is not parameter.empty for parameter in inspect.signature(maker).parameters.values())


def adapter_for(passes: UserPasses) -> Adapter:
    return UserTvm(passes)


def open_target(name: str) -> Adapter:
    specs = [spec for spec in CONTRACTS if hasattr(relax.transform, spec.name)]
    others = sorted(set(filter(needs_no_argument, dir(relax.transform))) - {spec.name for spec in specs})
    specs += [PassSpec(name, "irvet has no contract for it", in_group=False) for name in others]
    return Tvm(specs, DEFAULT_PIPELINE, stock.stock_pass)
