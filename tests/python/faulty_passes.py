"""The text of a user's pass, to which tests add bugs."""

SOURCE = """
import onnx

def bypass(model, node):
    node.op_type = "Identity"
    del node.input[1:], node.attribute[:]

def tidy(model):
    made_by = {name: node for node in model.graph.node for name in node.output}
    for node in model.graph.node:
        source = made_by.get(node.input[0]) if node.input else None
        if node.op_type == "Relu" and source is not None and source.op_type == "Relu":
            bypass(model, node)
        BUGS
    return model
"""

# It shows as a wrong value, a wrong shape or a type error, by the dims.
DROPS_TRANSPOSE = (
    'if node.op_type == "Transpose" and source is not None and source.op_type == "Transpose": bypass(model, node)'
)
DROPS_NEG = 'if node.op_type == "Neg" and source is not None and source.op_type == "Neg": bypass(model, node)'


def with_bugs(*bugs):
    return SOURCE.replace("BUGS", "\n        ".join(bugs))
