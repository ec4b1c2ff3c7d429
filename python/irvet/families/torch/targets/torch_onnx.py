"""PyTorch's ONNX exporter. Each pass exports the calls of one operator, and ONNX Runtime runs them."""

from __future__ import annotations

import functools
import operator
import re
from typing import Any

import onnx
import onnx.reference
import onnx_ir
import onnxruntime
import onnxscript
import torch
from torch.onnx._internal.exporter import _core, _decomp, _fx_passes, _ir_passes, _registration

from ....repro.excerpt import Excerpt
from ....targets.adapter import PassSpec, Untranslatable
from ...hosted import first_line
from ...own.adapter import Comparing
from ...own.values import Sighting
from ..adapter import VERSION, TorchAdapter, quieten
from ..comparison import observe
from ..dialects import exported
from ..drawing.programs import KEEPS_STATE
from ..drawing.screening import Screen
from ..forms import Form
from ..passes import TorchPass
from ..program import mapped
from ..recording import record
from ..replacing import Replaced, aim_at, by_operator, spec_for
from ..snippets import Snippet

SUMMARY = "PyTorch's ONNX exporter, operator by operator"
PACKAGES = "torch==2.16.0 onnx==1.24.0 onnxruntime==1.32.0 onnxscript==0.7.2"
OPSET = 20
KEPT_MODELS = 64
# ONNX has no such operator for that dtype, or ONNX Runtime no kernel.
BEYOND_ONNX = re.compile(
    "NOT_IMPLEMENTED|Type Error: Type '.*' of input|implemented|support|bfloat16|Type Error: Data in"
)
KERNEL_FAILED = "Non-zero status code"


def session_of(model: Any) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def run_on(session: Any, model: Any, *inputs: Any) -> list[Any]:
    feeds = {each.name: tensor.contiguous().numpy() for each, tensor in zip(model.graph.input, inputs)}
    return [
        torch.tensor(part) for each in session.run(None, feeds) for part in (each if type(each) is list else [each])
    ]


def through_onnx(program: Any, inputs: Any, optimize: bool = False) -> Any:
    model = torch.onnx.export(exported(program, inputs), optimize=optimize, verbose=False).model_proto
    return functools.partial(run_on, session_of(model), model)


@functools.cache
def registry() -> Any:
    return _registration.ONNXRegistry.from_torchlib(opset_version=OPSET)


@functools.cache
def tables() -> tuple[dict[Any, Any], set[Any]]:
    translated = set(_decomp.get_onnx_implemented_overloads(registry()))
    return _decomp.create_onnx_friendly_decomposition_table(translated), translated


def rehearsed_export(function: Any, inputs: list[Any]) -> Any:
    module = record(function, inputs, *tables())
    _fx_passes.insert_type_promotion_nodes(module)
    model = onnx_ir.Model(onnx_ir.Graph([], [], nodes=[], name="main", opset_imports={"": OPSET}), ir_version=10)
    _core._translate_fx_graph(
        module.graph, model, graph_like=model.graph, owned_graphs={}, lower="at_conversion", registry=registry()
    )
    _ir_passes.add_opset_imports(model)
    return onnx_ir.to_proto(model)


def real_export(function: Any, inputs: list[Any]) -> Any:
    options = {"registry": registry(), "opset_version": OPSET, "optimize": False, "verbose": False}
    return _core.export(exported(function, inputs), **options).model_proto


def results_read(form: Any, op: Any) -> list[int]:
    """Those of several that the program takes out, since the exporter drops the rest. Empty for all there are."""
    if len(op._schema.returns) == 1:
        return []
    if KEEPS_STATE.search(op.name()):
        return [0]
    module = getattr(form, "module", form)
    calls = module.graph.nodes if hasattr(module, "graph") else module.calls()
    return sorted({each.args[1] for each in calls if each.target is operator.getitem and each.args[0].target is op})


class Model:
    def __init__(self, proto: Any) -> None:
        self.proto = proto
        self.session = functools.cache(lambda make_session: make_session(proto))


# By the way of exporting, the operator and its arguments. A call is run on many inputs, and again as it is shrunk.
recent_models: dict[str, Model] = {}


class Exported(Replaced):
    leaves_torch = True

    def __init__(self, form: Any, ops: list[Any], rehearses: bool, text: str) -> None:
        super().__init__(form, {op: functools.partial(self.run_call, op) for op in ops}, text)
        self.export = rehearsed_export if rehearses else real_export
        self.models: dict[str, Any] = {}
        self.make_session: Any = session_of

    def model_of(self, op: Any, arguments: Any, tensors: list[Any], read: list[int]) -> Model:
        def call(*inputs: Any) -> Any:
            given = iter(inputs)
            args, kwargs = mapped(arguments, lambda _: next(given), torch.Tensor)
            results = op(*args, **kwargs)
            return [results[place] for place in read] or results

        types = mapped(arguments, lambda tensor: (tensor.shape, tensor.dtype), torch.Tensor)
        key = repr([self.export.__name__, op, types, read])
        if key not in recent_models:
            if len(recent_models) >= KEPT_MODELS:
                del recent_models[next(iter(recent_models))]
            try:
                recent_models[key] = Model(self.export(call, tensors))
            except Exception as error:
                raise Untranslatable(f"the exporter refuses it: {first_line(error.__cause__ or error)}") from error
        self.models[key] = recent_models[key].proto
        return recent_models[key]

    def run_call(self, op: Any, *args: Any, **kwargs: Any) -> Any:
        tensors: list[Any] = []
        mapped([args, kwargs], tensors.append, torch.Tensor)
        results = torch.utils._pytree.tree_leaves(op(*args, **kwargs))
        if any(tensor.is_complex() or tensor.dtype == torch.bfloat16 for tensor in [*tensors, *results]):
            raise Untranslatable("ONNX Runtime takes no complex or bf16 input")
        read = results_read(self.form, op)
        model = self.model_of(op, [args, kwargs], [tensor.contiguous() for tensor in tensors], read)
        try:
            made = run_on(model.session(self.make_session), model.proto, *tensors)
        except Exception as error:
            if BEYOND_ONNX.search(str(error)):
                raise Untranslatable(f"ONNX Runtime cannot run it: {first_line(error)}") from error
            raise RuntimeError(re.sub(r"^.*? : \w+ : (\w+ : )?", "", first_line(error))) from None
        by_place = dict(zip(read, made))
        results = [by_place.get(place, eager) for place, eager in enumerate(results)] if read else made
        return results[0] if len(op._schema.returns) == 1 and "List" not in str(op._schema.returns[0].type) else results

    def listing(self) -> str:
        self.try_to_run()
        return "\n".join(
            re.sub(r"\[node_\w+\] ", "", onnx.printer.to_text(model.graph)) for model in self.models.values()
        )

    def try_to_run(self) -> bool:
        """False if the program has no such call."""
        try:
            return self.has_replaced()
        except RuntimeError:
            return True


class Translation(TorchPass):
    usual = Snippet("through_onnx(program, inputs, optimize=True)", __name__)

    def __init__(self, spec: PassSpec, entries: dict[Any, Any]) -> None:
        super().__init__(spec, None, functools.partial(aim_at, entries, 0))
        self.ops = list(entries)
        self.screen = Screen(lambda program, *inputs: Exported(program, self.ops, True, "")(*inputs), 2, 6)
        spec.waives = ["same-aliasing"]

    def run(self, form: Form, rehearses: bool) -> Form:
        result = Exported(form, self.ops, rehearses, f"{form.content} with {self.spec.name}")
        return form.holding(result, has_wide_reference=True) if result.try_to_run() else form

    def script(self) -> tuple[Excerpt, str]:
        call = Snippet("through_onnx(gm, inputs)", __name__)
        return call.source(), call.code


def bears_out(second: Sighting, first: Sighting, is_plain: bool) -> bool:
    """Where the evaluator cannot run the model, the runtime is trusted with finite numbers, if there are any."""
    if KERNEL_FAILED in first.detail:
        return is_plain if second.property == "runs" else second.convicts()
    if first.at is None:
        return True
    return is_plain if second.at is None else second.at[:2] == first.at[:2]


class Exporter(TorchAdapter):
    def warm_up(self) -> None:
        real_export(torch.sin, [torch.ones(2)])
        session_of(rehearsed_export(torch.sin, [torch.ones(2)]))
        super().warm_up()

    def compare(self, original: Form, given: Form, after: Form, comparing: Comparing) -> list[Sighting]:
        """A difference is the exporter's only if ONNX's own evaluator does not get that right either."""
        seen = super().compare(original, given, after, comparing)
        if not any(map(Sighting.convicts, seen)) or not isinstance(after.subject, Exported):
            return seen
        after.subject.make_session = onnx.reference.ReferenceEvaluator
        try:
            second = [each for each in super().compare(original, given, after, comparing) if each.differs]
        except Untranslatable:
            second = [Sighting("runs", True)]
        finally:
            after.subject.make_session = session_of
        is_plain = all(tensor.isfinite().all() for tensor in given.examples)
        is_plain = is_plain and all(each.elements.size for each in observe(given, given.examples).results)
        for sighting in filter(Sighting.convicts, seen):
            sighting.doubt = "" if any(bears_out(each, sighting, is_plain) for each in second) else "kernel-differs"
        return seen


def open_target(name: str) -> TorchAdapter:
    quieten()
    functional = {op: None for op in tables()[1] if hasattr(op, "_schema") and not op._schema.is_mutable}
    passes = [
        Translation(spec_for(op, entries, f"The translation of aten.{op}"), entries)
        for op, entries in by_operator(functional).items()
    ]
    return Exporter(__name__, f"{VERSION} with onnxscript {onnxscript.__version__}", passes, [])
