"""Traces a function on real tensors. It is ten times as quick as `make_fx`, and serves to rehearse a pass."""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any

import torch
from torch import fx
from torch._dispatch.python import enable_python_dispatcher
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.fx._lazy_graph_module import _LazyGraphModule
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.fx.passes.shape_prop import _extract_tensor_metadata
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from .program import mapped

CPU = torch.device("cpu")


@functools.cache
def is_composite(op: Any) -> bool:
    return bool(op._can_decompose())


@functools.cache
def static_mode() -> Any:
    return FakeTensorMode(shape_env=ShapeEnv(), allow_non_fake_inputs=True)


class Fakes:
    """Fake tensors that share memory as the real ones do."""

    def __init__(self) -> None:
        self.storages: dict[int, Any] = {}

    def of(self, tensor: Any) -> Any:
        storage = tensor.untyped_storage()
        if storage._cdata not in self.storages:
            self.storages[storage._cdata] = torch.UntypedStorage(storage.nbytes(), device="meta")
        meta = torch.empty(0, dtype=tensor.dtype, device="meta")
        meta.set_(self.storages[storage._cdata], tensor.storage_offset(), tensor.shape, tensor.stride())
        return FakeTensor(static_mode(), meta, CPU)

    def describe(self, node: Any, result: Any) -> None:
        fake = mapped(result, self.of, torch.Tensor)
        node.meta["val"] = tuple(fake) if isinstance(result, tuple) else fake
        if isinstance(result, torch.Tensor):
            node.meta["tensor_meta"] = _extract_tensor_metadata(result)


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, table: Mapping[Any, Any], kept: Container[Any] | None) -> None:
        """`kept` are the composite operators that stay whole, or None for all."""
        super().__init__()
        self.table = table
        self.kept = kept
        self.graph = fx.Graph()
        self.constants: dict[str, Any] = {}
        self.nodes: dict[int, Any] = {}
        self.results: dict[Any, Any] = {}

    def note(self, node: Any, result: Any) -> None:
        self.results[node] = result
        if isinstance(result, torch.Tensor):
            self.nodes[id(result)] = node
        elif isinstance(result, (list, tuple)):
            for index, part in enumerate(result):
                self.note(self.graph.call_function(operator.getitem, (node, index)), part)

    def node_of(self, tensor: Any) -> Any:
        if id(tensor) not in self.nodes:
            name = f"_tensor_constant{len(self.constants)}"
            self.constants[name] = tensor
            self.note(self.graph.create_node("get_attr", name), tensor)
        return self.nodes[id(tensor)]

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        is_kept = self.kept is None or op in self.kept
        for decompose in (self.table.get(op), None if is_kept or not is_composite(op) else op.decompose):
            if decompose is not None:
                with self:
                    if (result := decompose(*args, **kwargs)) is not NotImplemented:
                        return result
        node_args, node_kwargs = mapped([args, kwargs], self.node_of, torch.Tensor)
        result = op(*args, **kwargs)
        self.note(self.graph.call_function(op, tuple(node_args), node_kwargs), result)
        return result

    def finished(self, returned: Any) -> Any:
        nodes = mapped(returned, self.node_of, torch.Tensor)
        output = self.graph.output(tuple(nodes) if isinstance(returned, tuple) else nodes)
        module = _LazyGraphModule(self.constants, self.graph).eval()
        self.graph.eliminate_dead_code(
            lambda node: node.op != "call_function" or node.is_impure() or has_no_result(node)
        )
        fakes = Fakes()
        for node in self.graph.nodes:
            if node is not output:
                fakes.describe(node, self.results[node])
        return module


def record(
    function: Callable[..., Any],
    inputs: Sequence[Any],
    table: Mapping[Any, Any] | None = None,
    kept: Container[Any] | None = (),
) -> Any:
    recorder = Recorder(table or {}, kept)
    # Autograd's dispatch would open the composite operators before the recorder sees them.
    with torch.inference_mode() if kept != () else contextlib.nullcontext():
        copies = [tensor.clone() for tensor in inputs]
        for place, tensor in enumerate(copies):
            recorder.note(recorder.graph.placeholder(f"arg{place}"), tensor)
        with enable_python_dispatcher() if table and kept == () else contextlib.nullcontext(), recorder:
            results = tree_leaves(function(*copies))
    return recorder.finished(tuple(results))


def has_no_result(node: Any) -> bool:
    """Such a call may have decided what ran after it."""
    return bool(node.target is torch.ops.aten._local_scalar_dense.default)


def record_metadata(module: Any, inputs: Sequence[Any]) -> Any:
    interpreter, fakes = fx.Interpreter(module, garbage_collect_values=False), Fakes()
    interpreter.run(*(tensor.clone() for tensor in inputs))
    for node, result in interpreter.env.items():
        if node.op != "output":
            fakes.describe(node, result)
    return module
