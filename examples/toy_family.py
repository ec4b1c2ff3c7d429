"""A whole family in one file, and a pass on it. Try `irvet test examples/toy_family.py:drop_double_negations`.

A toy program is a dict. Its `steps` are `[name, operator, operands...]`, and a constant is an input with values.
"""

from __future__ import annotations

import json
from typing import Any

import numpy as np

Toy = dict[str, Any]

KERNELS: dict[str, Any] = {
    "Abs": np.abs,
    "Add": np.add,
    "Identity": np.copy,
    "Mul": np.multiply,
    "Neg": np.negative,
    "Relu": lambda x: np.maximum(x, np.float32(0)),
}


def lower(program: dict[str, Any]) -> Toy:
    (main,) = program["functions"]
    body, types = main["body"], main["vars"]
    if any(types[var]["dtype"] != "f32" for step in body["bindings"] for var in step["results"] + step["args"]):
        raise NotImplementedError("a toy has only f32")
    toy: Toy = {"inputs": [[f"v{var}", types[var]["shape"]] for var in body["params"]], "constants": {}, "steps": []}
    for binding in body["bindings"]:
        name = f"v{binding['results'][0]}"
        if binding["op"] == "const":
            toy["constants"][name] = binding["attrs"]["value"]
        else:
            toy["steps"].append([name, binding["op"], *(f"v{var}" for var in binding["args"])])
    return {**toy, "outputs": [f"v{var}" for var in body["results"]]}


def lift(toy: Toy) -> str:
    def listed(names: list[str]) -> str:
        return ", ".join("%" + name for name in names)

    params = ", ".join(f"%{name}: f32{shape}" for name, shape in toy["inputs"])
    lines = [f'%{name} = const f32{value["shape"]} "{value["hex"]}"' for name, value in toy["constants"].items()]
    lines += [f"%{name} = {operator} {listed(operands)}" for name, operator, *operands in toy["steps"]]
    return "\n".join([f"func @main({params}) {{", *lines, f"return {listed(toy['outputs'])}", "}"])


def run(toy: Toy, inputs: list[Any]) -> list[Any]:
    values = {name: array for (name, _), array in zip(toy["inputs"], inputs)}
    for name, value in toy["constants"].items():
        values[name] = np.frombuffer(bytes.fromhex(value["hex"]), np.float32).reshape(value["shape"])
    for name, operator, *operands in toy["steps"]:
        values[name] = KERNELS[operator](*(values[operand] for operand in operands))
    return [values[name] for name in toy["outputs"]]


def check(toy: Toy) -> str | None:
    known = {name for name, _ in toy["inputs"]} | set(toy["constants"])
    for name, _, *operands in [*toy["steps"], ["", "", *toy["outputs"]]]:
        if not known.issuperset(operands):
            return "a value is used before it is made"
        known.add(name)
    return None


IRVET_FAMILY = {
    "name": "toy",
    "extension": ".toy",
    "operators": list(KERNELS),
    "lower": lower,
    "lift": lift,
    "run": run,
    "check": check,
    "save": lambda toy: json.dumps(toy).encode(),
    "load": json.loads,
}


def drop_double_negations(toy: Toy) -> Toy:
    """Neg(Neg(x)) is x. The seeded bug: it takes Neg(Abs(x)) for that too."""
    made_by = {name: step for name, *step in toy["steps"]}
    for step in toy["steps"]:
        if step[1] == "Neg" and (inner := made_by.get(step[2])) and inner[0] in ("Neg", "Abs"):
            step[1:] = ["Identity", inner[1]]
    return toy
