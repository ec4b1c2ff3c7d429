import onnx


def as_pass(function):
    return function


def follow_abs(model, second):
    """Makes each Abs(x) second(Abs(x))."""
    for index, node in reversed(list(enumerate(model.graph.node))):
        if node.op_type == "Abs":
            inner = onnx.helper.make_node("Abs", node.input, [node.output[0] + "_inner"])
            node.op_type, node.input[0] = second, inner.output[0]
            model.graph.node.insert(index, inner)
    return model


def drop_first_step(model):
    del model.graph.node[:1]
    return model
