"""Findings are ranked by whom they would hurt."""

import onnx.parser

PASSES = """
import onnx

def tidy(model):
    for node in model.graph.node:
        inputs = {value.name: value.type.tensor_type for value in model.graph.input}
        operand = inputs.get(node.input[0]) if node.input else None
        if node.op_type == "Sin":
            raise ValueError("no sines")
        if node.op_type == "Abs" and operand is not None and operand.elem_type == onnx.TensorProto.INT16:
            node.op_type = "Identity"
        if node.op_type in ("Cos", "Floor", "Ceil", "Tanh", "Erf"):
            node.op_type = "Identity"
    return model
"""


def run_on(irvet, *bodies):
    (irvet.folder / "mine.py").write_text(PASSES)
    for number, (dtype, op) in enumerate(bodies):
        text = f'<ir_version: 8, opset_import: ["": 18]> g ({dtype}[3] x) => ({dtype}[3] y) {{ y = {op}(x) }}'
        onnx.save(onnx.parser.parse_model(text), irvet.folder / f"{number}.onnx")
    return ["test", "mine.py:tidy", *(f"{number}.onnx" for number in range(len(bodies))), "--seed", 1]


def test_wrong_values_on_an_ordinary_model_come_first(irvet):
    findings = irvet.json(*run_on(irvet, ("float", "Sin"), ("int16", "Abs"), ("double", "Floor")))["findings"]
    assert [(finding["title"], finding["impact"]) for finding in findings] == [
        ("mine.py:tidy gives wrong values on Floor", {"default": True, "silent": True, "ordinary": True, "needs": []}),
        (
            "mine.py:tidy gives wrong values on Abs",
            {"default": True, "silent": True, "ordinary": False, "needs": ["a rare dtype"]},
        ),
        ("mine.py:tidy crashes on Sin", {"default": True, "silent": False, "ordinary": True, "needs": []}),
    ]


def test_the_terminal_shows_five_in_full_and_the_rest_in_a_line_each(irvet):
    text = irvet(*run_on(irvet, *(("float", op) for op in ("Sin", "Cos", "Floor", "Ceil", "Tanh", "Erf")))).stdout
    assert text.count("VIOLATED") == 5
    assert "mine.py:tidy crashes on Sin (default, ordinary)\n" in text


def test_a_pass_that_the_usual_call_leaves_out_is_not_default(irvet):
    findings = irvet.json("test", "onnxoptimizer", "--seed", 1, "--cases", 600)["findings"]
    is_default = {finding["passes"][0]: finding["impact"]["default"] for finding in findings if finding["passes"]}
    assert set(is_default.values()) == {True, False}
