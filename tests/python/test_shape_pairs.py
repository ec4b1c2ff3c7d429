"""Pairs of ONNX models that only a solver tells apart, or shows to be alike, through `irvet check`."""

import itertools
import json

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest

SAME = "y = Identity(x)"


def ints(**lists):
    return "\n".join(f"{name} = Constant<value_ints={values}>()" for name, values in lists.items()) + "\n"


def scalars(**numbers):
    return "\n".join(f"{name} = Constant<value_int={value}>()" for name, value in numbers.items()) + "\n"


def cut(start, end, step=1, axis=0, of="x", result="y"):
    names = [f"{result}_{part}" for part in ("start", "end", "axis", "step")]
    lists = ints(**{name: [value] for name, value in zip(names, (start, end, axis, step), strict=True)})
    return lists + f"{result} = Slice({of}, {', '.join(names)})\n"


def pool(result, of, kernel, stride, pads=(0, 0)):
    return f"{result} = MaxPool<kernel_shape=[{kernel}], strides=[{stride}], pads={list(pads)}>({of})\n"


def branches(condition, then, otherwise):
    return f"""y = If({condition}) <then_branch = then() => (float[?] t) {{ {then} }},
                                    else_branch = otherwise() => (float[?] e) {{ {otherwise} }}>"""


def appending(count, parts="state, x"):
    return f"""go = Constant<value=bool {{1}}>()
               y = Loop({count}, go, x) <body = body(int64 i, bool c, float[?] state) => (bool d, float[?] next) {{
                   d = Identity(c)
                   next = Concat<axis=0>({parts})
               }}>"""


END = 2**63 - 1
LENGTH = "n = Size(x)\n"
FLAT = ints(minus_one=[-1]) + "flat = Reshape(x, minus_one)\n"
ONE = "one = Constant<value_float=1.0>()\n"

# The inputs, the result, both bodies, and the smallest sizes that tell them apart.
DIFFERENT = {
    "slice-end": ("float[N] x", "float[?]", cut(0, 70000), SAME, "N=70001"),
    "slice-start": ("float[N] x", "float[?]", cut(-1000, END), SAME, "N=1001"),
    "slice-step": ("float[N] x", "float[?]", cut(0, END, step=500), cut(0, 1), "N=501"),
    "slice-of-a-product": (
        "float[N,M] x",
        "float[?]",
        FLAT + cut(0, 4095, of="flat"),
        FLAT + "y = Identity(flat)",
        "M=64, N=64",
    ),
    "too-large-to-run": ("float[N] x", "float[?]", cut(0, 2**30), SAME, "N=1073741825"),
    "reshape-to-a-capped-size": (
        "float[N] x",
        "float[?]",
        SAME,
        ints(cap=[512]) + "s = Shape(x)\n capped = Min(s, cap)\n y = Reshape(x, capped)",
        "N=513",
    ),
    "reshape-with-0-and-minus-1": (
        "float[N,M] x",
        "float[?,?]",
        ints(target=[0, -1]) + "y = Reshape(x, target)",
        ints(zero=[0], cap=[300])
        + "s = Shape<start=1>(x)\n m = Min(s, cap)\n target = Concat<axis=0>(zero, m)\n y = Reshape(x, target)",
        "M=301, N=1",
    ),
    "shape-through-int16": (
        "float[N] x",
        "float[?]",
        "s = Shape(x)\n y = ConstantOfShape(s)",
        "s = Shape(x)\n short = Cast<to=5>(s)\n long = Cast<to=7>(short)\n y = ConstantOfShape(long)",
        "N=32768",
    ),
    "range-step": (
        "float[N] x",
        "int64[?]",
        LENGTH + scalars(zero=0, step=64) + "y = Range(zero, n, step)",
        LENGTH + scalars(zero=0, one=1) + "few = Min(n, one)\n y = Range(zero, few, one)",
        "N=65",
    ),
    "pool-stride": ("float[1,1,N] x", "float[1,1,?]", pool("y", "x", 1, 64), pool("y", "x", 1, 65), "N=65"),
    "conv-stride": (
        "float[1,1,N] x, float[1,1,3] w",
        "float[1,1,?]",
        "y = Conv<strides=[100], pads=[2,0]>(x, w)",
        cut(0, 1, axis=2, result="head") + "y = Conv<pads=[2,0]>(head, w)",
        "N=101",
    ),
    "expand-by-a-remainder": (
        "float[N,2] x",
        "float[?]",
        ONE + ints(first=[0]) + "s = Shape(x)\n n = Gather(s, first)\n y = Expand(one, n)",
        ONE
        + ints(first=[0], wrap=[256])
        + "s = Shape(x)\n n = Gather(s, first)\n m = Mod(n, wrap)\n y = Expand(one, m)",
        "N=256",
    ),
    "broadcast-with-a-cached-table": (
        "float[N] x",
        "float[?]",
        "y = Identity(x)",
        ints(rows=[2048], zero=[0])
        + "table = ConstantOfShape(rows)\n s = Shape(x)\n part = Slice(table, zero, s)\n y = Add(x, part)",
        "N=2049",
    ),
    "squeeze-without-axes": (
        "float[N] x",
        "float[?]",
        cut(500, END, result="tail") + "squeezed = Squeeze(tail)\n s = Shape(squeezed)\n y = Cast<to=1>(s)",
        cut(500, END, result="tail") + "s = Shape(tail)\n y = Cast<to=1>(s)",
        "N=501",
    ),
    "branch-on-a-size": (
        "float[N] x",
        "float[?]",
        LENGTH
        + scalars(limit=1000)
        + "long = Greater(n, limit)\n"
        + branches("long", "t = Concat<axis=0>(x, x)", "e = Neg(x)"),
        "y = Neg(x)",
        "N=1001",
    ),
    "branch-on-an-input": (
        "float[N] x, bool flag",
        "float[?]",
        branches("flag", "t = Neg(x)", cut(0, 900, result="e")),
        branches("flag", "t = Neg(x)", "e = Identity(x)"),
        "N=901, input 1 = 0",
    ),
    "loop-with-a-capped-count": (
        "float[N] x",
        "float[?]",
        LENGTH + appending("n"),
        LENGTH + scalars(cap=100) + "capped = Min(n, cap)\n" + appending("capped"),
        "N=101",
    ),
    "unnamed-dims-are-independent": (
        "float[?] x, float[?] z",
        "float[?]",
        ints(zero=[0], slack=[50]) + "s = Shape(z)\n end = Add(s, slack)\n y = Slice(x, zero, end)",
        SAME,
        "input0_dim0=51, input1_dim0=0",
    ),
}

EQUAL = {
    "slice-to-the-limits": ("float[N] x", "float[?]", cut(-END, END), SAME),
    "reversed-twice": ("float[N] x", "float[?]", cut(-1, -END, -1, result="r") + cut(-1, -END, -1, of="r"), SAME),
    "slices-add-up": ("float[N] x", "float[?]", cut(2, END, result="t") + cut(3, END, of="t"), cut(5, END)),
    "steps-multiply": ("float[N] x", "float[?]", cut(0, END, 2, result="t") + cut(0, END, 3, of="t"), cut(0, END, 6)),
    "head-and-tail": (
        "float[N] x",
        "float[?]",
        cut(0, 7, result="head") + cut(7, END, result="tail") + "y = Concat<axis=0>(head, tail)",
        SAME,
    ),
    "broadcasts-reassociate": (
        "float[A] x, float[B] b, float[C] c",
        "float[?]",
        "t = Max(x, b)\n y = Max(t, c)",
        "t = Max(c, b)\n y = Max(t, x)",
    ),
    "reshape-is-flatten": ("float[N,A,B] x", "float[?,?]", ints(t=[0, -1]) + "y = Reshape(x, t)", "y = Flatten(x)"),
    "reshapes-merge": (
        "float[N,M,6] x",
        "float[?,2]",
        ints(threes=[-1, 3], twos=[-1, 2]) + "t = Reshape(x, threes)\n y = Reshape(t, twos)",
        ints(twos=[-1, 2]) + "y = Reshape(x, twos)",
    ),
    "computed-shape-becomes-minus-1": (
        "float[N,3,4] x",
        "float[?,12]",
        ints(first=[0], rest=[12])
        + "s = Shape(x)\n n = Gather(s, first)\n t = Concat<axis=0>(n, rest)\n y = Reshape(x, t)",
        ints(t=[-1, 12]) + "y = Reshape(x, t)",
    ),
    "pools-compose": (
        "float[1,1,N] x",
        "float[1,1,?]",
        pool("t", "x", 2, 2) + pool("y", "t", 3, 3),
        pool("y", "x", 6, 6),
    ),
    "pad-moves-into-conv": (
        "float[1,1,N] x, float[1,1,3] w",
        "float[1,1,?]",
        ints(pads=[0, 0, 1, 0, 0, 2]) + "t = Pad(x, pads)\n y = Conv<strides=[2]>(t, w)",
        "y = Conv<strides=[2], pads=[1,2]>(x, w)",
    ),
    "expand-is-a-broadcast": (
        "float[N,1] x, float[M] z",
        "float[?,?]",
        "s = Shape(z)\n y = Expand(x, s)",
        "s = Shape(z)\n zeros = ConstantOfShape(s)\n y = Sub(x, zeros)",
    ),
    "range-with-a-step": (
        "float[N] x",
        "int64[?]",
        LENGTH + scalars(zero=0, one=1) + "all = Range(zero, n, one)\n" + cut(0, END, 3, of="all"),
        LENGTH + scalars(zero=0, three=3) + "y = Range(zero, n, three)",
    ),
    "squeeze-commutes": (
        "float[N,M] x",
        "int64[?]",
        "t = Neg(x)\n squeezed = Squeeze(t)\n y = Shape(squeezed)",
        "squeezed = Squeeze(x)\n y = Shape(squeezed)",
    ),
    "branches-agree": (
        "float[N] x, bool flag",
        "float[?]",
        branches("flag", "t = Concat<axis=0>(x, x)", cut(1, END, result="e")),
        branches("flag", ints(twice=[2]) + "t = Tile(x, twice)", cut(1, END, result="tail") + "e = Identity(tail)"),
    ),
    "loop-is-tile": (
        "float[N] x",
        "float[?]",
        LENGTH + appending("n"),
        ints(one=[1]) + "s = Shape(x)\n times = Add(s, one)\n y = Tile(x, times)",
    ),
    "dead-code-only-narrows": ("float[N] x, float[M] z", "float[?]", "dead = Add(x, z)\n" + SAME, SAME),
}


def model(inputs, result, body):
    parsed = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 21]> g({inputs}) => ({result} y) {{ {body} }}'
    )
    onnx.checker.check_model(parsed, full_check=True)
    return parsed


def check(irvet, inputs, result, before, after, *flags):
    paths = [irvet.folder / "before.onnx", irvet.folder / "after.onnx"]
    for path, body in zip(paths, (before, after), strict=True):
        onnx.save(model(inputs, result, body), path)
    done = irvet("check", *paths, "--json", *flags)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def small_feeds(graph):
    dims = [
        [dim.dim_value or f"{value.name}{axis}" for axis, dim in enumerate(value.type.tensor_type.shape.dim)]
        for value in graph.input
    ]
    names = [dim for shape in dims for dim in shape if isinstance(dim, str)]
    random = np.random.default_rng(0)
    for sizes in itertools.product(range(1, 17), repeat=len(names)):
        known = dict(zip(names, sizes, strict=True))
        yield {
            value.name: np.array(sum(sizes) % 2 == 0)
            if value.name == "flag"
            else random.normal(size=[known.get(dim, dim) for dim in shape]).astype(np.float32)
            for value, shape in zip(graph.input, dims, strict=True)
        }


@pytest.mark.parametrize("name", DIFFERENT)
def test_a_pair_that_differs_only_at_larger_sizes_is_refuted(name, irvet):
    inputs, result, before, after, sizes = DIFFERENT[name]
    models = [model(inputs, result, body) for body in (before, after)]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    sessions = [onnxruntime.InferenceSession(each.SerializeToString(), options) for each in models]
    for feed in small_feeds(models[0].graph):
        np.testing.assert_allclose(*(session.run(None, feed)[0] for session in sessions), rtol=1e-5, atol=1e-6)

    code, report = check(irvet, inputs, result, before, after)
    assert (code, report["property"]) == (1, "same-shapes")
    assert f"at {sizes}: " in report["detail"]
    assert ("type rules only" in report["detail"]) == (name == "too-large-to-run")


@pytest.mark.parametrize("name", EQUAL)
def test_an_equal_pair_has_its_shapes_proved(name, irvet):
    code, report = check(irvet, *EQUAL[name])
    assert (code, report["shapes"]) == (0, "proved"), report


def test_values_are_compared_past_a_clamp(irvet):
    before = cut(0, 300, result="head") + "y = ReduceSum(head)"
    code, report = check(irvet, "float[N] x", "float[1]", before, "y = ReduceSum(x)")
    assert (code, report["property"]) == (1, "same-values")


def test_a_sentence_of_no_tokens_is_a_note_unless_all_sizes_are_asked_for(irvet):
    table = "table = Constant<value=float[3] {1, 2, 3}>()\nrows = Gather(table, ids)\n"
    flattened = ints(shape=[-1]) + "y = Reshape(rows, shape)"
    by_rows = ints(keep=[-1, 0], shape=[-1]) + "same = Reshape(rows, keep)\ny = Reshape(same, shape)"
    pair = ("int64[B,S] ids", "float[K]", table + flattened, table + by_rows)
    code, report = check(irvet, *pair)
    assert (code, "S=0" in report["empty_tokens"]) == (0, True)
    code, report = check(irvet, *pair, "--all-sizes")
    assert (code, report["property"]) == (1, "same-shapes")


def test_queries_are_dumped_with_names_only_in_comments(irvet, tmp_path):
    check(irvet, *EQUAL["broadcasts-reassociate"], "--dump-smt", tmp_path / "smt")
    queries = [path.read_text() for path in (tmp_path / "smt").glob("*.smt2")]
    named = [line for query in queries for line in query.splitlines() if '"A"' in line]
    assert named
    assert all(line.startswith("; ") for line in named)
    assert all(query.endswith("(check-sat)\n") for query in queries)
