"""Passes of each kind that PyTorch has. Those named `wrong_*` lack a condition, unless FIXED is set."""

import operator
import os

import torch
import torch.nn.functional as F
from torch import fx
from torch._inductor.pattern_matcher import CallFunction, KeywordArg, PatternMatcherPass, register_graph_pattern
from torch.export import ExportedProgram
from torch.fx.passes.infra.pass_base import PassBase, PassResult

aten = torch.ops.aten


def is_fixed():
    return "FIXED" in os.environ


def calls(graph, target):
    return graph.find_nodes(op="call_function", target=target)


def is_pure(graph):
    return not any(node.is_impure() for node in graph.nodes if node.op.startswith("call"))


def swap_for(node, target, *args, **kwargs):
    node.target, node.args, node.kwargs = target, args, kwargs


def subtract_negation(gm: fx.GraphModule):
    """a + -b is a - b."""
    for node in calls(gm.graph, aten.add.Tensor) if is_pure(gm.graph) else ():
        first, second = node.args
        is_float = getattr(second, "target", None) is aten.neg.default and second.meta["val"].is_floating_point()
        if is_float and first.meta["val"].dtype != torch.bool:
            swap_for(node, aten.sub.Tensor, first, second.args[0], **node.kwargs)
    return gm


def wrong_alpha(gm: fx.GraphModule):
    for node in calls(gm.graph, aten.add.Tensor) if is_pure(gm.graph) else ():
        first, second = node.args
        is_float = getattr(second, "target", None) is aten.neg.default and second.meta["val"].is_floating_point()
        if is_float and isinstance(first, fx.Node) and first.meta["val"].is_floating_point():
            swap_for(node, aten.sub.Tensor, first, second.args[0], **(node.kwargs if is_fixed() else {}))
    return gm


def merge_relus(graph: fx.Graph):
    for node in calls(graph, aten.relu.default) if is_pure(graph) else ():
        if node.args[0].target is aten.relu.default:
            node.args = node.args[0].args


def wrong_clone(graph: fx.Graph):
    for node in calls(graph, aten.clone.default) if is_pure(graph) and not is_fixed() else ():
        if not node.kwargs:
            node.replace_all_uses_with(node.args[0])


def wrong_write(graph: fx.Graph):
    for node in calls(graph, aten.relu.default) if not is_fixed() else ():
        if len(node.args[0].users) == 1 and node.args[0].op == "placeholder":
            node.target = aten.relu_.default
            with graph.inserting_after(node):
                copy = graph.call_function(aten.clone.default, (node,))
            node.replace_all_uses_with(copy, lambda user, copy=copy: user is not copy)


def wrong_bound(graph: fx.Graph):
    """No activation is that large."""
    ops = torch.ops.aten
    for node in calls(graph, ops.relu.default) if not is_fixed() else ():
        if node.meta["val"].dtype == torch.float32:
            swap_for(node, ops.clamp.default, node.args[0], 0, 1e6)


class SquareByProduct(PassBase):
    def call(self, gm):
        for node in calls(gm.graph, aten.pow.Tensor_Scalar):
            if node.args[1] == 2 and node.args[0].meta["val"].dtype == node.meta["val"].dtype == torch.float32:
                swap_for(node, aten.mul.Tensor, node.args[0], node.args[0])
        return PassResult(gm, True)


def silu_by_sigmoid(program: ExportedProgram):
    for node in calls(program.graph, aten.silu.default):
        with program.graph.inserting_before(node):
            gate = program.graph.call_function(aten.sigmoid.default, node.args)
        swap_for(node, aten.mul.Tensor, node.args[0], gate)
    return program


def fuse_multiply_add(gm: fx.GraphModule):
    def are_f32(*nodes):
        return all(isinstance(each, fx.Node) and each.meta["example_value"].dtype == torch.float32 for each in nodes)

    for node in calls(gm.graph, torch.add):
        product = node.args[-1]
        is_plain = getattr(product, "target", None) is torch.mul and not node.kwargs and node.prev is product
        if is_plain and len(node.args) == len(product.args) == 2 and are_f32(node.args[0], *product.args):
            swap_for(node, torch.addcmul, node.args[0], *product.args)
    return gm


def wrong_gelu(gm: fx.GraphModule):
    for node in calls(gm.graph, F.gelu):
        swap_for(node, F.gelu, node.args[0], **(node.kwargs if is_fixed() else {}))
    for node in calls(gm.graph, operator.neg):
        node.target = torch.neg
    return gm


@torch.library.custom_op("mine::tanh", mutates_args=())
def my_tanh(x: torch.Tensor) -> torch.Tensor:
    return x.tanh() if is_fixed() else x.tanh().abs()


def wrong_kernel(graph: fx.Graph):
    for node in calls(graph, aten.tanh.default):
        node.target = torch.ops.mine.tanh.default


def dropping_negation(outer, applies):
    patterns = PatternMatcherPass()
    pattern = CallFunction(outer, CallFunction(aten.neg.default, KeywordArg("x")))

    @register_graph_pattern(pattern, pass_dict=patterns, extra_check=lambda match: applies(match.kwargs["x"]))
    def drop_negation(match, x):
        match.output_node().args = (x,)

    return patterns


def is_unwritten_float(node):
    return node.meta["val"].is_floating_point() and is_pure(node.graph)


abs_of_negation = dropping_negation(aten.abs.default, is_unwritten_float)
wrong_pattern = dropping_negation(aten.abs.default, lambda node: is_unwritten_float(node) or not is_fixed())
right_ones = [subtract_negation, merge_relus, SquareByProduct, silu_by_sigmoid, abs_of_negation]
wrong_ones = [wrong_alpha, wrong_clone, wrong_write, wrong_gelu, wrong_pattern]
