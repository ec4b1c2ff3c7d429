"""What `check` and `test` say of ONNX files, with the onnx package and its runtime at hand."""

import numpy as np
import onnx.parser
import onnxruntime
import pytest

ROW = "(float[4] x) => (float[4] y)"
GRID = "(float[2,8] x) => (float[2,8] y)"
SAME = "{ y = Identity(x) }"
# An operator that irvet does not model: alpha * x * sigmoid(alpha * x).
FOREIGN = "g = com.microsoft.ScaledSiLU(x) "
IDLE_LOOP = """<bool t = {1}, int64 n = {0}, float[3] k = {1, 2, 3}> { y = Loop(n, t, x)
    <body = b (int64 i, bool c, float[4] v) => (bool d, float[?] w) { d = Identity(c) w = Add(v, k) }> }"""
# No search finds the one value at which this differs from the identity.
SECRET = "<int32 m = {1000003}, int32 k = {7919}, int32 c = {4242}> { r = Mod(x, m) p = Mul(r, r) h = Mod(p, m) "
SECRET += "s = BitwiseXor(h, k) e = Equal(s, c) y = Where(e, k, x) }"


def model_of(graph):
    return onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 20, "com.microsoft" : 1]> g {graph}')


@pytest.fixture
def check(irvet, tmp_path):
    def check(before, after, *flags):
        for name, model in (("before", before), ("after", after)):
            onnx.save(model_of(model) if isinstance(model, str) else model, tmp_path / f"{name}.onnx")
        return irvet.json("check", "before.onnx", "after.onnx", *flags)

    return check


@pytest.mark.parametrize(
    ("signature", "before", "after"),
    [
        (GRID, "{ y = com.microsoft.Gelu(x) }", "{ y = Gelu(x) }"),
        (GRID, "{ y = com.microsoft.ScaledSiLU(x) }", "{ s = Sigmoid(x) y = Mul(x, s) }"),
        (GRID, "{ s = Sigmoid(x) y = Mul(x, s) }", "{ y = com.microsoft.ScaledSiLU(x) }"),
        (GRID, "<int64 i = {1}> { n = Neg(x) s = SequenceConstruct(x, n) y = SequenceAt(s, i) }", "{ y = Neg(x) }"),
        (GRID, "{ a = RandomNormalLike(x) y = Add(a, x) }", "{ a = RandomNormal<shape = [2, 8]>() y = Add(x, a) }"),
        (ROW, IDLE_LOOP, SAME),
    ],
)
def test_a_correct_rewrite_of_what_is_not_modelled_holds(check, signature, before, after):
    assert check(signature + before, signature + after)["verdict"] in ("tested", "proved")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{ y = com.microsoft.Gelu(x) }", "{ y = com.microsoft.FastGelu(x) }"),
        ("{ y = com.microsoft.ScaledSiLU(x) }", "{ y = com.microsoft.ScaledSiLU<alpha = 1.001>(x) }"),
        ("{" + FOREIGN + "y = Neg(g) }", "<float c = {1.0005}> {" + FOREIGN + "n = Neg(g) y = Mul(n, c) }"),
        ("<int64 i = {0}> { n = Neg(x) s = SequenceConstruct(x, n) y = SequenceAt(s, i) }", "{ y = Neg(x) }"),
        (
            "{ a = RandomUniformLike(x) b = RandomUniformLike(x) y = Sub(a, b) }",
            "{ a = RandomUniformLike(x) y = Sub(a, a) }",
        ),
        ("{ y = RandomNormalLike(x) }", "{ y = RandomNormalLike<scale = 2.0>(x) }"),
        ("<float r = {0.5}, bool t = {1}> { y = Dropout(x, r, t) }", SAME),
    ],
)
def test_what_is_not_modelled_hides_no_fault(check, before, after):
    assert check(GRID + before, GRID + after)["verdict"] == "violated"


def test_a_fusion_that_its_kernel_cannot_run_is_violated_though_it_is_modelled(check):
    head = "(uint8[1,1,2] x) => (uint8[1,1,1] y) <float s = {1000}, float t = {0.001}, uint8 z = {0}> "
    before = head + "{ d = DequantizeLinear(x, s, z) p = GlobalAveragePool(d) y = QuantizeLinear(p, t, z) }"
    after = head + "{ y = com.microsoft.QLinearGlobalAveragePool(x, s, z, t, z) }"
    assert check(before, after)["verdict"] == "violated"
    assert check(*(text.replace("1000", "0.002") for text in (before, after)))["verdict"] != "violated"


def test_a_fused_kernel_is_told_the_shapes_of_its_weights(check):
    def embedding(tail):
        model = model_of(f"""(int32[1,3] ids) => (float[1,3,16] y) <float c = {{1.001}}> {{
            e, mask = com.microsoft.EmbedLayerNormalization(ids, "", words, places, "", gain, gain) {tail} }}""")
        draw = np.random.default_rng(0)
        for name, shape in (("words", (9, 16)), ("places", (9, 16)), ("gain", (16,))):
            model.graph.initializer.append(onnx.numpy_helper.from_array(draw.normal(size=shape).astype("f"), name))
        return model

    flags = ("--range", "ids=0:8")
    assert check(embedding("n = Neg(e) y = Neg(n)"), embedding("y = Identity(e)"), *flags)["verdict"] != "violated"
    assert check(embedding("y = Mul(e, c)"), embedding("y = Identity(e)"), *flags)["verdict"] == "violated"


def test_a_model_that_no_longer_loads_is_violated_though_it_is_the_same_program(check):
    after = model_of(ROW + "{ t = Neg(x) y = Relu(t) }")
    after.graph.value_info.append(onnx.helper.make_tensor_value_info("t", onnx.TensorProto.INT64, [4]))
    assert check(ROW + "{ t = Neg(x) y = Relu(t) }", after)["verdict"] == "violated"


def test_what_onnx_and_its_runtime_write_back_holds(check, tmp_path):
    before = model_of("(float[n,4] x) => (float[?,?] y) { t = Neg(x) c = Concat<axis = 0>(t, x) y = Relu(c) }")
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "saved.onnx")
    onnxruntime.InferenceSession(before.SerializeToString(), options)
    for after in (onnx.shape_inference.infer_shapes(before), onnx.load(tmp_path / "saved.onnx")):
        assert check(before, after)["verdict"] in ("tested", "proved")


def save_inputs(folder, form, values):
    if form == "npz":
        np.savez_compressed(folder / "in.npz", x=values)
        return "in.npz"
    if form == "npy":
        np.save(folder / "x.npy", np.asfortranarray(values).astype(">i8"))
        return "x.npy"
    # The numbers of the sets may have gaps.
    for number, each in ((0, values * 0), (7, values)):
        (folder / f"sets/test_data_set_{number}").mkdir(parents=True)
        onnx.save_tensor(onnx.numpy_helper.from_array(each), folder / f"sets/test_data_set_{number}/input_0.pb")
    return "sets"


@pytest.mark.parametrize("form", ["npz", "npy", "pb"])
def test_given_inputs_are_tried(check, tmp_path, form):
    squares = np.arange(46_000, dtype="int32") ** 2 % 1_000_003
    secret = np.flatnonzero(squares == squares[31_337])[:1].astype("int32")
    signature, after = "(int32[1] x) => (int32[1] y)", SECRET.replace("4242", str(squares[31_337] ^ 7919))
    path = save_inputs(tmp_path, form, secret)
    assert check(signature + SAME, signature + after, "--inputs", path)["verdict"] == "violated"


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [({"z": np.zeros(4), "w": np.zeros(4)}, "x"), ({"x": np.zeros(5)}, "x"), ({"x": np.array([None] * 4)}, "in.npz")],
)
def test_inputs_that_do_not_fit_get_one_line(irvet, tmp_path, arrays, cause):
    onnx.save(model_of(ROW + SAME), tmp_path / "m.onnx")
    np.savez(tmp_path / "in.npz", **arrays)
    run = irvet("check", "m.onnx", "m.onnx", "--inputs", "in.npz")
    assert (run.returncode, run.stderr.count("\n"), cause in run.stderr) == (2, 1, True)


@pytest.mark.parametrize(("bounds", "holds"), [("0:", True), ("0:1", True), ("-0.001:1", False), (":5", False)])
def test_a_range_says_where_the_programs_must_agree(check, bounds, holds):
    answer = check(ROW + "{ y = Relu(x) }", ROW + SAME, "--range", f"x={bounds}")
    assert answer["verdict"] in (("tested", "proved") if holds else ("violated",))


@pytest.mark.parametrize("flag", ["z=0:1", "x=2:1", "x=a:b", "x"])
def test_a_range_that_means_nothing_is_refused(irvet, tmp_path, flag):
    onnx.save(model_of(ROW + SAME), tmp_path / "m.onnx")
    run = irvet("check", "m.onnx", "m.onnx", "--range", flag)
    assert (run.returncode, run.stderr.count("\n")) == (2, 1)


@pytest.mark.parametrize("target", ["ort", "onnxoptimizer", "onnxscript", "onnxsim", "onnxslim", "float16"])
def test_a_target_has_the_pipeline_that_users_run(irvet, tmp_path, target):
    onnx.save(model_of(ROW + "{ a = Identity(x) b = Relu(a) c = Identity(b) y = Neg(c) }"), tmp_path / "m.onnx")
    run = irvet.json("test", f"{target}:default", "m.onnx")
    assert (run["findings"], [each["changed"] > 0 for each in run["passes"]]) == ([], [True])


def test_a_pass_that_only_writes_a_model_in_another_way_has_fired(irvet, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import onnx\ndef infer(model):\n return onnx.shape_inference.infer_shapes(model)\n"
    )
    run = irvet("test", "mine.py:infer", "--cases", 30, "--seed", 1)
    assert run.returncode == 0, run.stdout
