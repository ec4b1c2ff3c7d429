"""Deep models, which are judged region by region: faults are placed, and correct rewrites raise no alarm."""

import html

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import TensorProto, helper, numpy_helper

WIDTH = 48
LAYERS = 6
F16, INT8 = ("--numerics", "f16"), ("--numerics", "int8")


class Encoder:
    """Layers of attention. `edits` maps a place such as `3.scale` to a function that writes it in another way."""

    def __init__(self, edits=(), form="f32", named=True):
        self.edits, self.form, self.named = dict(edits), form, named
        self.dtype = np.float16 if form == "f16" else np.float32
        self.random = np.random.default_rng(0)
        self.nodes, self.weights, self.count = [], [], 0

    def name(self, wanted):
        self.count += 1
        return wanted if self.named and wanted else f"v{self.count}"

    def constant(self, value, name="", dtype=None):
        self.weights.append(numpy_helper.from_array(np.asarray(value, dtype or self.dtype), self.name(name)))
        return self.weights[-1].name

    def op(self, op_type, *inputs, name="", **attributes):
        output = self.name(name)
        self.nodes.append(helper.make_node(op_type, inputs, [output], "node." + output, **attributes))
        return output

    def product(self, x, weight, name):
        if self.form != "int8":
            return self.op("MatMul", x, self.constant(weight, name + ".weight"), name=name)
        step = np.abs(weight).max() / 127
        levels, scale, zero = (self.name("") for _ in range(3))
        self.nodes.append(helper.make_node("DynamicQuantizeLinear", [x], [levels, scale, zero]))
        sums = self.op("MatMulInteger", levels, self.constant(np.round(weight / step), dtype=np.int8), zero)
        scales = self.op("Mul", scale, self.constant(step))
        return self.op("Mul", self.op("Cast", sums, to=TensorProto.FLOAT), scales, name=name)

    def dense(self, x, name):
        weight = self.random.standard_normal((WIDTH, WIDTH)) / WIDTH**0.5
        bias = self.random.standard_normal(WIDTH) * 0.01
        bias = self.edits.get(name + ".bias", lambda same: same)(bias)
        weight = self.edits.get(name, lambda same: same)(weight)
        return self.op("Add", self.product(x, weight, name), self.constant(bias), name=name + ".sum")

    def layer(self, x, mask, i):
        def edited(place, value):
            return self.edits.get(f"{i}.{place}", lambda _, same: same)(self, value)

        q, k, v = (self.dense(x, f"{i}.{part}") for part in "qkv")
        scores = self.op("MatMul", edited("query", q), self.op("Transpose", k))
        scores = self.op("Div", scores, self.constant(edited("scale", WIDTH**0.5)), name=f"{i}.scores")
        masked = self.op("Add", scores, edited("mask", mask), name=f"{i}.masked")
        mixed = self.op("MatMul", self.op("Softmax", masked, name=f"{i}.softmax"), v, name=f"{i}.mixed")
        added = self.op("Add", x, self.dense(mixed, f"{i}.out"), name=f"{i}.added")
        return self.op("LayerNormalization", added, self.constant(np.ones(WIDTH)), name=f"{i}.norm")

    def model(self):
        to = TensorProto.FLOAT16 if self.form == "f16" else TensorProto.FLOAT
        x, mask = (self.op("Cast", name, to=to) for name in ("x", "mask"))
        mask = self.op("Mul", self.op("Sub", self.constant(1), mask), self.constant(np.finfo(self.dtype).min))
        for i in range(LAYERS):
            x = self.layer(x, mask, i)
        self.nodes.append(helper.make_node("Cast", [x], ["y"], to=TensorProto.FLOAT))
        return model_of(self.nodes, self.weights, [stated("mask", [12], TensorProto.INT64)])


def stated(name, shape=(12, WIDTH), dtype=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, dtype, shape)


def model_of(nodes, weights, more_inputs=()):
    graph = helper.make_graph(nodes, "g", [stated("x"), *more_inputs], [stated("y")], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)


def check(irvet, after, *flags, before=None, seconds=0):
    """With no time, only the given inputs are tried."""
    onnx.save(before or Encoder().model(), irvet.folder / "before.onnx")
    onnx.save(after if isinstance(after, onnx.ModelProto) else after.model(), irvet.folder / "after.onnx")
    x = np.random.default_rng(1).standard_normal((12, WIDTH), np.float32)
    np.savez(irvet.folder / "in.npz", x=x, **({} if before else {"mask": np.int64(np.arange(12) < 9)}))
    return irvet.json("check", "before.onnx", "after.onnx", "--inputs", "in.npz", "--time", seconds, *flags)


def places(result):
    assert result["verdict"] == "violated", result
    return [region["values"][-1] for region in result["where"]]


FORMS = [("f16", F16), ("int8", INT8)]


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(("form", "flags"), FORMS)
def test_a_correct_conversion_holds_and_is_decided(irvet, form, flags, named):
    result = check(irvet, Encoder(form=form, named=named), *flags)
    assert result["verdict"] == "tested", result["detail"]
    assert result["decided"] > 0.9 * result["elements"]
    assert 0 < result["drift"][0]["relative"] < 0.1
    assert len(result["regions"]) >= 4 * LAYERS
    assert all(region["error"] < region["bound"] for region in result["regions"])


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(("form", "flags", "factor"), [("f32", (), 1.001), ("f16", F16, 1.03), ("int8", INT8, 1.5)])
def test_a_weight_that_changed_is_placed(irvet, form, flags, factor, named):
    result = check(irvet, Encoder({"3.out": lambda weight: weight * factor}, form, named), *flags)
    assert places(result) in (["3.out"], ["3.out.sum"])
    assert "node.3.out" in result["where"][0]["nodes"]
    assert form == "int8" or result["where"][0]["weights"] == ["3.out.weight"]


@pytest.mark.parametrize(("form", "flags"), FORMS)
def test_a_dropped_mask_is_placed(irvet, form, flags):
    result = check(irvet, Encoder({"2.mask": lambda net, _: net.constant(0)}, form), *flags)
    assert places(result) in (["2.masked"], ["2.softmax"])


@pytest.mark.parametrize("named", [True, False])
def test_a_lost_bias_does_not_hide_in_the_bounds_of_a_quantized_product(irvet, named):
    result = check(irvet, Encoder({"5.out.bias": np.zeros_like}, "int8", named), *INT8)
    assert places(result) == ["5.out.sum"]


def test_every_failing_region_is_given_in_order_and_saved(irvet):
    edits = {"1.v": lambda weight: weight * 1.01, "4.scale": lambda _, scale: scale * 1.01}
    assert places(check(irvet, Encoder(edits), "--out", "out", seconds=60)) == ["1.v", "4.scores"]
    for region in ("out/region-1/", "out/region-2/"):
        assert irvet("check", region + "before.ir", region + "after.ir").returncode == 1


def scale_moved(factor):
    return {
        "2.query": lambda net, q: net.op("Mul", q, net.constant(factor)),
        "2.scale": lambda _, scale: scale * factor,
    }


HARMLESS = {
    "undone": scale_moved(1.25),
    "undone, and small": scale_moved(1.02),
    "a shift before softmax": {"2.mask": lambda net, mask: net.op("Add", mask, net.constant(0.5))},
    "another mask": {"2.mask": lambda net, mask: net.op("Max", mask, net.constant(-1e4))},
}


@pytest.mark.parametrize(("form", "flags"), [("f32", ()), *FORMS])
@pytest.mark.parametrize("change", HARMLESS)
def test_a_value_may_differ_if_the_results_do_not(irvet, change, form, flags):
    result = check(irvet, Encoder(HARMLESS[change], form), *flags)
    assert result["verdict"] == "tested", result["detail"]


# Each has a value that fits another than its own counterpart. The conversion to f16 is correct.
COINCIDENCES = {
    "a value that is near its operand": ("f32[] {-0.001670163}", "%a = Elu %x  %b = Identity %a  %y = Identity %b"),
    "a counterpart that overflows": ("f32[4] {0.5, 0, 0, 70000}", "%a = Floor %x  %b = Identity %a  %y = ReduceSum %b"),
    "a tie": (
        "f32[2,2] {0, 0.3353796, 0, 0.33599368}",
        "%i = ArgMax %x  %f = Cast %i, to=f32  %a = Add %f, %x  %j = ArgMax %a  %g = Cast %j, to=f32  %y = Add %g, %a",
    ),
}


@pytest.mark.parametrize("coincidence", COINCIDENCES)
def test_a_value_that_fits_by_chance_convicts_nobody(irvet, coincidence):
    value, body = COINCIDENCES[coincidence]
    padding = "".join(f"%p{i + 1} = Neg %p{i}\n" for i in range(64))
    program = f"func @main(%x: {value.split()[0]}, %p0: i64[]) {{\n{padding}{body}\nreturn %y, %p64 }}\n"
    (irvet.folder / "before.ir").write_text(program + f"inputs {{ {value}, i64[] {{1}} }}\n")
    assert irvet("opt", "before.ir", "--passes", "to-mixed-precision", "-o", "after.ir").returncode == 0
    result = irvet.json("check", "before.ir", "after.ir", *F16, "--time", 0)
    assert result["verdict"] in ("tested", "inconclusive"), result["detail"]


def test_a_constant_that_becomes_infinite_in_f16_is_left_open(irvet):
    head = "func @main(%x: f32[2], %p0: i64[]) {\n" + "".join(f"%p{i + 1} = Neg %p{i}\n" for i in range(64))
    tail = "%a = Mul %x, %c  %y = IsNaN %a  return %y, %p64 }\n"
    inputs = "inputs { f32[2] {0, 1}, i64[] {1} }\n"
    (irvet.folder / "before.ir").write_text(f"{head}%c = const f32[2] {{1e5, 2}}\n{tail}{inputs}")
    (irvet.folder / "after.ir").write_text(f"{head}%c = const f32[2] {{inf, 2}}\n{tail}")
    assert irvet.json("check", "before.ir", "after.ir", *F16, "--time", 0)["verdict"] == "inconclusive"


def test_a_fault_behind_a_harmless_change_is_found(irvet):
    edits = {**HARMLESS["a shift before softmax"], "2.out": lambda weight: weight * 1.03}
    assert places(check(irvet, Encoder(edits, "f16"), *F16)) in (["2.out"], ["2.out.sum"])


def test_an_overflow_is_marked_and_never_held(irvet):
    def large(net, q):
        return net.op("Mul", net.op("Mul", q, net.constant(6e4), name="<large>"), net.constant(1 / 6e4))

    onnx.save(Encoder({"2.query": large}).model(), irvet.folder / "before.onnx")
    onnx.save(Encoder({"2.query": large}, "f16").model(), irvet.folder / "after.onnx")
    result = irvet.json("check", "before.onnx", "after.onnx", *F16, "--time", 0, "--html", "page.html")
    assert result["verdict"] == "inconclusive"
    assert [region["value"] for region in result["regions"] if region["overflows"]] == ["<large>"]
    page = (irvet.folder / "page.html").read_text()
    assert page.count("<circle") == len(result["regions"])
    assert "<large>" in html.unescape(page) and "<large>" not in page


def looped(factor):
    """Its weights are many enough for regions, and the fault is inside a loop inside a branch."""
    random = np.random.default_rng(0)
    up, down = random.standard_normal((WIDTH, 3000)) / 7, random.standard_normal((3000, WIDTH)) / 55 * factor
    weights = [numpy_helper.from_array(np.float32(value), name) for name, value in (("up", up), ("down", down))]
    weights += [numpy_helper.from_array(np.array(value), name) for name, value in (("n", 3), ("yes", True))]
    steps = [("MatMul", ["h", "up"], "wide"), ("Tanh", ["wide"], "bent"), ("MatMul", ["bent", "down"], "next")]
    scalars = [stated("i", [], TensorProto.INT64), stated("go", [], TensorProto.BOOL)]
    nodes = [helper.make_node(op, inputs, [output]) for op, inputs, output in [*steps, ("Identity", ["go"], "on")]]
    body = helper.make_graph(
        nodes, "body", [*scalars, stated("h")], [stated("on", [], TensorProto.BOOL), stated("next")]
    )
    taken = helper.make_graph([helper.make_node("Loop", ["n", "yes", "x"], ["z"], body=body)], "t", [], [stated("z")])
    other = helper.make_graph([helper.make_node("Neg", ["x"], ["w"])], "e", [], [stated("w")])
    return model_of([helper.make_node("If", ["yes"], ["y"], then_branch=taken, else_branch=other)], weights)


def test_a_fault_inside_a_branch_and_a_loop_is_placed_once(irvet):
    result = check(irvet, looped(1.001), before=looped(1), seconds=60)
    assert places(result) == ["next"]
    assert result["where"][0]["weights"] == ["down"]


def test_a_pass_is_shrunk_from_its_failing_region(irvet):
    onnx.save(Encoder().model(), irvet.folder / "m.onnx")
    (irvet.folder / "p.py").write_text(
        "def f(m):\n  for n in m.graph.node:\n    if n.op_type == 'Softmax': n.op_type = 'Sigmoid'\n  return m\n"
    )
    run = irvet("shrink", "m.onnx", "--passes", "p.py:f")
    assert "to 1;" in run.stdout, run.stdout + run.stderr
    assert all(int(line.split()[-2]) < 10 for line in run.stderr.splitlines() if line.endswith(" ops"))


def test_a_decoder_is_run_with_a_mask_as_long_as_its_cache_and_its_tokens_together(irvet):
    def decoder(most):
        text = f"""<ir_version: 8, opset_import: ["": 18]>
        g (float[batch, new] x, float[batch, past] cache, float[batch, total] mask) => (float[batch, ?] y) {{
          zero = Constant<value_int = 0>()  one = Constant<value_int = 1>()  most = Constant<value_int = {most}>()
          all = Concat<axis = 1>(cache, x)  sizes = Shape(all)  count = Gather(sizes, one)
          places = Range(zero, count, one)  kept = Min(places, most)  masked = Gather<axis = 1>(mask, kept)
          y = Mul(all, masked)
        }}"""
        return onnx.parser.parse_model(text)

    onnx.save(decoder(2**40), irvet.folder / "before.onnx")
    onnx.save(decoder(2**41), irvet.folder / "after.onnx")
    sizes = irvet.json("check", "before.onnx", "after.onnx")["covered"]["sizes"]
    assert min(max(sizes["new"]), max(sizes["past"])) >= 16


def test_a_norm_of_values_whose_squares_are_beyond_f16_is_decided(irvet):
    edits = {"5.out": lambda weight: weight * 2000}
    onnx.save(Encoder(edits).model(), irvet.folder / "before.onnx")
    onnx.save(Encoder(edits, "f16").model(), irvet.folder / "after.onnx")
    result = irvet.json("check", "before.onnx", "after.onnx", "--time", 0, *F16)
    assert (result["verdict"], result["decided"]) == ("tested", result["elements"])
