"""Inductor's graph passes and named patterns, and those of torch.fx, as the installed release has them."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Iterator
from typing import Any

import torch
from torch._inductor import config, constant_folding
from torch._inductor.compile_fx import fake_tensor_prop
from torch._inductor.fx_passes import (
    binary_folding,
    freezing_patterns,
    group_batch_fusion,
    joint_graph,
    post_grad,
    pre_grad,
    split_cat,
)
from torch._inductor.fx_utils import FakeTensorUpdater
from torch._inductor.pattern_matcher import LoweringPatternEntry, PatternMatcherPass
from torch.fx.passes import reinplace
from torch.fx.passes.dialect.common import cse_pass

from ...targets.adapter import PassSpec
from .dialects import traced
from .drawing.draft import Aim
from .drawing.mentions import entries_of, read_aim
from .drawing.programs import POINTWISE, VIEWS, WRITES, ops_named
from .forms import ATEN, INDUCTOR, TORCH, TRACED, Dialect, Form, converted, rehearsal_with
from .graphs import duplicate
from .passes import GraphPass, aim_with
from .snippets import Snippet
from .spelling import SPELLINGS

__all__ = ["FakeTensorUpdater", "cse_pass", "group_batch_fusion", "reinplace"]

FREEZING = (("freezing", True), ("enable_linear_binary_folding", True), ("cpp.enable_concat_linear", True))
# Their results are random, or need fbgemm, or a layout that only generated code gives them.
UNJUDGED = re.compile("rand|gumbel|dropout|mkldnn|^convolution$|^linear$|group_linear|linear_bias|reshape_linear")
# A pass that every user runs gets more of the cases.
STOCK_COST = 0.25
COMPILE = Snippet("torch.compile(program)", __name__)


@functools.cache
def register_patterns() -> None:
    joint_graph.lazy_init(torch.device("cpu"))
    post_grad.lazy_init()
    pre_grad.lazy_init()
    with config.patch(freezing=True):
        freezing_patterns.lazy_init()


def pattern_name(entry: Any) -> str:
    function = getattr(entry, "handler", None) or inspect.getclosurevars(entry.extra_check).nonlocals["search_fn"]
    return str(function.__name__)


@functools.cache
def only(name: str, *groups: Any) -> Any:
    """A pass with just the patterns of that name."""
    register_patterns()
    alone = PatternMatcherPass()
    for key, entries in (item for group in groups for item in group.patterns.items()):
        for entry in entries:
            if pattern_name(entry) == name:
                alone.patterns[key].append(entry)
    return alone


def whole(group: Any) -> Any:
    register_patterns()
    return group


def fakes_in(gm: Any) -> list[Any]:
    return [node.meta["val"] for node in gm.graph.find_nodes(op="placeholder")]


def ones_for(gm: Any) -> list[Any]:
    return [torch.ones([int(size) for size in fake.shape], dtype=fake.dtype) for fake in fakes_in(gm)]


def hoist_weights(gm: Any) -> None:
    """Freezing leaves one node for each, where the inputs are."""
    first: dict[str, Any] = {}
    for node in gm.graph.find_nodes(op="get_attr"):
        if first.setdefault(node.target, node) is node:
            gm.graph.find_nodes(op="placeholder")[-1].append(node)
        else:
            node.replace_all_uses_with(first[node.target])
            gm.graph.erase_node(node)


def fold_constants(gm: Any) -> None:
    constant_folding.constant_fold(gm)
    fake_tensor_prop(gm, fakes_in(gm), True)


def freeze(gm: Any) -> None:
    """With no pattern applied yet, the metadata that the nodes have is right."""
    constant_folding.constant_fold(gm)
    if any("val" not in node.meta for node in gm.graph.nodes if node.op != "output"):
        fake_tensor_prop(gm, fakes_in(gm), True)


def fold_into_weights(gm: Any) -> None:
    """As `freezing_passes` does."""
    binary_folding.mark_mixed_dtype_allowed_computation_ops(gm)
    while whole(freezing_patterns.binary_folding_pass).apply(gm.graph):
        fold_constants(gm)
    binary_folding.recover_original_precision_folded_computation_ops(gm)


def functionalized(program: Any, fakes: Any) -> Any:
    return traced(torch.func.functionalize(lambda *inputs: program(*inputs)), fakes)


def code(text: str, options: tuple[tuple[str, Any], ...] = ()) -> Snippet:
    return Snippet(text, __name__, options)


def after(base: Dialect, name: str, text: str, options: tuple[tuple[str, Any], ...] = ()) -> Dialect:
    return Dialect(name, "", code(text, options), base=base)


def opting(stage: str, name: str) -> tuple[tuple[str, Any], ...]:
    return ((f"{stage}_grad_fusion_options", {name: {"min_fuse_set_size": 2, "threshold_to_cat": 2}}),)


TIDIED = after(
    INDUCTOR, "tidied", "(post_grad.remove_noop_ops(gm.graph), whole(joint_graph.early_patterns).apply(gm.graph))"
)
POST_GRAD = after(TIDIED, "post-grad", "post_grad.view_to_reshape(gm)")
WEIGHTED = after(POST_GRAD, "weighted", "hoist_weights(gm)")
FROZEN = after(WEIGHTED, "frozen", "freeze(gm)", FREEZING)
NORMALIZED = after(TORCH, "normalized", "whole(split_cat.PRE_GRAD_PATTERNS['normalization_pass']).apply(gm.graph)")
NORMALIZED_ATEN = after(
    POST_GRAD, "normalized-aten", "split_cat.POST_GRAD_PATTERNS['normalization_aten_pass'].apply(gm.graph)"
)
FUNCTIONAL = Dialect(
    "functional",
    "Functional ATen",
    code("functionalized(program, fakes)"),
    rehearsal_with(dict),
)


class StockPass(GraphPass):
    """One that torch.compile runs with no option set."""

    usual = COMPILE

    def stock_result(self, given: Form) -> Form | None:
        if given.dialect is TORCH:
            return None
        joint = code("joint_graph.joint_graph_passes(gm, torch.device('cpu'))").transform(duplicate(given.subject))
        return given.holding(
            code("(post_grad.view_to_reshape(gm), post_grad.post_grad_passes(gm, True))").transform(joint)
        )


class Functionalize(GraphPass):
    usual = COMPILE

    def run(self, form: Form, rehearses: bool) -> Form:
        return converted(form, FUNCTIONAL, rehearses)

    def script(self) -> Any:
        return self.call.source(), self.call.code


def make(name: str, dialect: Dialect, call: Snippet, *roots: Any, is_stock: bool = False, **aim: Any) -> GraphPass:
    is_torch_level = TORCH in dialect.lineage()
    is_frozen = FROZEN in dialect.lineage()
    cost = 6 if "sfdp" in name else STOCK_COST if is_stock else 0.5 if is_frozen else 0.7 if is_torch_level else 1
    spec = PassSpec(name, in_group=not UNJUDGED.search(name), cost=cost)
    if "sfdp" in name:
        # The fused kernel gives 0 for a row in which all is masked.
        spec.waives = ["same-specials"]

    def read() -> Aim:
        found = read_aim(*roots)
        found.spellings = (found.spellings or SPELLINGS[:5]) if is_torch_level else ()
        return found

    return (StockPass if is_stock else GraphPass)(spec, dialect, aim_with(read, **aim), call)


def leaves_a_lowering(entry: Any) -> bool:
    """Such a pattern puts a function of the code generator in the graph, and nothing else can run that."""
    if not isinstance(entry, LoweringPatternEntry):
        return False
    handler = inspect.unwrap(entry.handler)
    return bool({"L", "lowerings", "inductor", "ir"} & {*handler.__code__.co_names, *handler.__code__.co_freevars})


def switch_of(entry: Any) -> list[tuple[str, bool]]:
    """The option that is off, if a pattern's check does no more than read it."""
    names: tuple[str, ...] = getattr(getattr(entry.extra_check, "__code__", None), "co_names", ())
    return [(names[1], True)] if names[:-1] == ("config",) and getattr(config, names[1]) is False else []


def named_patterns(groups: str, dialect: Dialect, options: Any = (), **aim: Any) -> Iterator[GraphPass]:
    matchers = code(f"[{groups}]").evaluate()
    entries = [entry for matcher in matchers for entry in entries_of(matcher) if not leaves_a_lowering(entry)]
    for name, entry in {pattern_name(entry): entry for entry in entries}.items():
        call = code(f"only({name!r}, {groups}).apply(gm.graph)", (*options, *switch_of(entry)))
        yield make(name, dialect, call, only(name, *matchers), is_stock=not call.options, **aim)


def function_passes(module: str, dialect: Dialect, calls: str, options: Any = (), **aim: Any) -> Iterator[GraphPass]:
    for call in calls.split(";"):
        name = call.strip().partition("(")[0]
        if function := getattr(globals()[module], name, None):
            is_stock = not options and module in ("pre_grad", "joint_graph", "post_grad") and "permute" not in name
            yield make(name, dialect, code(f"{module}.{call.strip()}", options), function, is_stock=is_stock, **aim)


def split_passes(stage: str, plain: Dialect, normalized: Dialect) -> Iterator[GraphPass]:
    """The stage's normalization takes the plain dialect, and the others what it gives."""
    table = f"{stage.upper()}_GRAD_PATTERNS"
    for name, group in getattr(split_cat, table).items():
        call = code(f"whole(split_cat.{table}[{name!r}]).apply(gm.graph)", opting(stage, name))
        if group.patterns:
            yield make(name, plain if name.startswith("normalization_") else normalized, call, group)


def batch_fusions(stage: str, dialect: Dialect) -> Iterator[GraphPass]:
    call = f"group_batch_fusion.group_batch_fusion_passes(gm.graph, pre_grad={stage == 'pre'})"
    for name, fusion in getattr(group_batch_fusion, f"{stage.upper()}_GRAD_FUSIONS").items():
        yield make(name, dialect, code(call, opting(stage, name)), fusion, twins=0.9)


def flat(names: str) -> list[Any]:
    return [op for ops in ops_named(names) for op in ops]


def pre_grad_passes() -> Iterator[GraphPass]:
    calls = (
        "sink_cat_after_pointwise(gm); linear_permute_fusion(gm); permute_linear_fusion(gm); permute_matmul_fusion(gm)"
    )
    yield from function_passes("pre_grad", TORCH, calls)
    yield from function_passes("pre_grad", TORCH, "remove_identity(gm); fuse_conv_bn(gm)", FREEZING, weights=0.95)
    call = code(
        "whole(pre_grad.efficient_conv_bn_eval_pass).apply(gm.graph)", (("efficient_conv_bn_eval_fx_passes", True),)
    )
    convolving: dict[str, Any] = {
        "ops": flat("conv1d conv2d conv_transpose2d linear batch_norm"),
        "spellings": ["module", "functional"],
    }
    yield make("efficient_conv_bn_eval", TORCH, call, weights=0.9, **convolving)
    yield from split_passes("pre", TORCH, NORMALIZED)
    yield from batch_fusions("pre", NORMALIZED)


def joint_passes() -> Iterator[GraphPass]:
    yield from function_passes("post_grad", INDUCTOR, "remove_noop_ops(gm.graph)")
    folded = flat(f"{POINTWISE} floor_divide remainder pow where full_like eq view expand")
    yield from function_passes("joint_graph", INDUCTOR, "constant_fold_uniform_value(gm)", fills=0.55, ops=folded)
    yield from named_patterns("joint_graph.early_patterns", INDUCTOR)
    yield from named_patterns("*joint_graph.pass_patterns", TIDIED)


def post_grad_passes() -> Iterator[GraphPass]:
    yield from function_passes("post_grad", POST_GRAD, "reorder_for_locality(gm.graph)", twins=0.5)
    yield from named_patterns("*post_grad.pass_patterns", POST_GRAD)
    if hasattr(post_grad, "cpu_flash_attention_decomposition_pass"):
        decomposing = (("cpp.enable_cpu_flash_attention_decomposition", True),)
        attending = flat("scaled_dot_product_attention")
        yield from named_patterns(
            "post_grad.cpu_flash_attention_decomposition_pass", POST_GRAD, decomposing, ops=attending
        )
    yield from function_passes("post_grad", POST_GRAD, "reuse_dtype_conversions(gm.graph)", twins=0.6)
    calls = "slice_scatter_chunking_pass(gm.graph); reinplace_inplaceable_ops(FakeTensorUpdater(gm), gm.graph)"
    writing = flat("index_put index_put index_put_ slice_scatter select_scatter copy_ add_ slice select diagonal clone")
    yield from function_passes("post_grad", POST_GRAD, calls, ops=writing)
    yield from split_passes("post", POST_GRAD, NORMALIZED_ATEN)
    yield from batch_fusions("post", POST_GRAD)


def freezing_passes() -> Iterator[GraphPass]:
    frozen: dict[str, Any] = {"weights": 0.9, "fills": 0.02, "views": 0.02, "twins": 0.3}
    yield make("constant_fold", WEIGHTED, code("constant_folding.constant_fold(gm)", FREEZING), weights=0.8)
    yield make(
        "binary_folding",
        FROZEN,
        code("fold_into_weights(gm)", FREEZING),
        freezing_patterns.binary_folding_pass,
        **frozen,
    )
    yield from named_patterns("*freezing_patterns.pass_patterns", FROZEN, FREEZING, **frozen)


def fx_passes() -> Iterator[GraphPass]:
    writing = Aim(ops=flat(f"{VIEWS} {WRITES} split t"), views=0.2, fills=0.02, traces=0)
    yield Functionalize(
        PassSpec("functionalize", cost=STOCK_COST), TRACED, lambda: writing, code("functionalized(gm, fakes)")
    )
    cse = code("cse_pass.CSEPass(cse_pass.get_CSE_banned_ops())(gm).graph_module")
    # To merge two results is its job.
    yield (merging := make("CSEPass", FUNCTIONAL, cse, twins=0.9, ops=flat(POINTWISE)))
    merging.spec.waives = ["same-aliasing"]
    inplace = flat(f"{POINTWISE} {VIEWS} slice_scatter select_scatter add_")
    yield make("reinplace", FUNCTIONAL, code("reinplace.reinplace(gm, *ones_for(gm))"), ops=inplace, traces=0)
    yield make("eliminate_dead_code", ATEN, code("gm.graph.eliminate_dead_code()"), ops=writing.ops, dead_code=0.9)


def graph_passes() -> list[GraphPass]:
    """In the order in which Inductor runs them."""
    register_patterns()
    stages = (pre_grad_passes, joint_passes, post_grad_passes, freezing_passes, fx_passes)
    return list({each.spec.name: each for stage in stages for each in stage()}.values())
