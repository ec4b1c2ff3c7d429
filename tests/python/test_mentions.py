"""A campaign leans towards the operators that a user's pass names in its code."""

import functools

import onnx
import pytest

from irvet.families.onnx.mentions import operators_named_by

OPPOSITES = {"Floor": "Ceil"}


def is_relu(node):
    return node.op_type in {"Relu", "NoSuchOperator"}


def uses_a_helper_and_a_table(model):
    return [OPPOSITES.get(node.op_type) for node in model.graph.node if is_relu(node)]


def uses_a_library(model):
    return onnx.checker.check_model(model)


def remover_of(op):
    return lambda model: [node for node in model.graph.node if node.op_type != op]


class Rule:
    def __init__(self, op):
        self.op = op

    def __call__(self, builder):
        return builder.Sqrt(self.op)


@pytest.mark.parametrize(
    ("member", "operators"),
    [
        (uses_a_helper_and_a_table, ["Ceil", "Floor", "Relu"]),
        (uses_a_library, []),
        (remover_of("Tile"), ["Tile"]),
        (Rule("Erf"), ["Erf", "Sqrt"]),
        (functools.partial(is_relu, node="Abs"), ["Abs", "Relu"]),
    ],
)
def test_only_what_the_pass_reaches_in_its_own_module_counts(member, operators):
    assert operators_named_by(member) == operators


def test_a_rare_pair_of_operators_is_soon_reached(irvet):
    (irvet.folder / "mine.py").write_text("""
def tidy(model):
    made_by = {node.output[0]: node.op_type for node in model.graph.node}
    for node in model.graph.node:
        if node.op_type == "Cos" and made_by.get(node.input[0]) == "Softplus":
            node.op_type = "Sin"
    return model
""")
    result = irvet.json("test", "mine.py:tidy", "--cases", 400, "--seed", 1, "--jobs", 1)
    assert {finding["property"] for finding in result["findings"]} == {"same-values"}
