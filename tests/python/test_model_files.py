"""Models as they come: large, with external data, or under other endings."""

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import numpy_helper

SIDE = 1100


def product(scale=1.0, side=SIDE):
    text = f"g (float[1,{side}] x) => (float[1,{side}] y) {{ p = MatMul(x, w)  y = Identity(p) }}"
    model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["": 18]> ' + text)
    weight = np.random.default_rng(0).standard_normal((side, side), np.float32) * np.float32(scale)
    model.graph.initializer.append(numpy_helper.from_array(weight, "w"))
    return model


def save_apart(model, path):
    path.parent.mkdir()
    onnx.save(model, path, save_as_external_data=True, location="w.bin")


def test_models_that_differ_only_in_their_external_data(irvet):
    save_apart(product(), irvet.folder / "a" / "m.onnx")
    save_apart(product(1.01), irvet.folder / "b" / "m.onnx")
    assert (irvet.folder / "a/m.onnx").read_bytes() == (irvet.folder / "b/m.onnx").read_bytes()
    assert irvet("check", "a/m.onnx", "b/m.onnx").returncode == 1


@pytest.mark.parametrize("external", [False, True])
def test_a_large_model_goes_to_a_pass_and_back_and_may_replace_itself(irvet, external):
    path = irvet.folder / "a" / "m.onnx"
    save_apart(product(), path)
    if not external:
        onnx.save(product(), path)
    (irvet.folder / "p.py").write_text(
        "def drop(m):\n    del m.graph.node[1:]\n    m.graph.node[0].output[0] = 'y'\n    return m\n"
    )
    run = irvet("opt", "a/m.onnx", "--passes", "p.py:drop", "-o", "a/m.onnx")
    assert run.returncode == 0, run.stderr
    (path.parent / "w.bin").unlink()
    written = onnx.load(path)
    assert len(written.graph.node) == 1
    assert written.graph.initializer[0].raw_data == product().graph.initializer[0].raw_data


def test_a_model_that_is_cut_short_while_in_use_gets_no_verdict(irvet):
    onnx.save(product(), irvet.folder / "m.onnx")
    (irvet.folder / "p.py").write_text(
        "def cut(m):\n    open('m.onnx', 'wb').close()\n    m.graph.node[1].op_type = 'Neg'\n    return m\n"
    )
    run = irvet("opt", "m.onnx", "--passes", "p.py:cut", "-o", "out.onnx")
    assert (run.returncode, "m.onnx was written to" in run.stderr) == (2, True), run.stderr
    assert not (irvet.folder / "out.onnx").exists()


@pytest.mark.filterwarnings("ignore:The onnxtxt format")
@pytest.mark.parametrize("ending", ["pb", "bin", "textproto", "onnxtxt"])
def test_other_endings(irvet, ending):
    model = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["": 18]> g (float[8] x) => (float[8] y) { y = Relu(x) }'
    )
    onnx.save(model, irvet.folder / "m.onnx")
    onnx.save(model, irvet.folder / f"m.{ending}")
    assert irvet("check", f"m.{ending}", "m.onnx").stdout.startswith("proved")


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("m.ort", b"\x18\0\0\0ORTM" + bytes(64), "ONNX Runtime's own format"),
        ("m.onnx", b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "git lfs pull"),
        ("m.textproto", b"graph {", "cannot read it as a model"),
    ],
)
def test_what_is_no_model_is_named(irvet, name, contents, cause):
    (irvet.folder / name).write_bytes(contents)
    run = irvet("check", name, name)
    assert (run.returncode, cause in run.stderr) == (2, True), run.stderr
