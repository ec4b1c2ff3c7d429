"""The table of what each opset has, in families/onnx/history.cpp, against the schemas of the onnx package."""

import subprocess

import pytest
from conftest import ROOT
from onnx import defs, helper

HISTORY = ROOT / "build/release/tests/onnx_history"
DTYPES = {"bool": "bool", "float16": "f16", "bfloat16": "bf16", "float": "f32", "double": "f64"} | {
    f"{sign}int{bits}": f"{sign or 'i'}{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}
# What irvet lets a Split have.
MOST_RESULTS = 65536
# Where the importer itself turns an old form into today's, so that the table says nothing: the operator, and the
# opset from which the table does.
UPGRADED = {"BatchNormalization": 14, "Resize": 11}
# A node with one of these stays opaque.
LEFT_OPAQUE = {"Col2Im": {"0:bool"}, "TfIdfVectorizer": {"@pool_strings"}}


@pytest.fixture(scope="module")
def beliefs():
    names = {schema.name for schema in defs.get_all_schemas_with_history() if schema.domain == ""}
    lines = subprocess.run([HISTORY, *sorted(names)], capture_output=True, text=True, check=True).stdout.splitlines()
    return {(name, int(opset)): set(facts) for name, opset, *facts in map(str.split, lines)}


def schema_of(name, opset):
    return defs.get_schema(name, opset) if defs.has(name, opset) else None


def facts_of(schema):
    allowed = {constraint.type_param_str: constraint.allowed_type_strs for constraint in schema.type_constraints}
    facts = {f"@{name}" for name in schema.attributes} | {f"{min(schema.max_output, MOST_RESULTS)}-results"}
    for index, operand in enumerate(schema.inputs):
        types = allowed.get(operand.type_str, [operand.type_str])
        facts |= {f"{index}:{ours}" for theirs, ours in DTYPES.items() if f"tensor({theirs})" in " ".join(types)}
    return facts


def test_the_table_ends_at_the_newest_opset(beliefs):
    assert max(opset for _, opset in beliefs) == defs.onnx_opset_version()


def test_each_opset_has_its_ir_version(beliefs):
    for (name, opset), facts in beliefs.items():
        if name == "Add" and opset >= 9:
            assert f"ir:{helper.find_min_ir_version_for([helper.make_opsetid('', opset)])}" in facts, opset


def test_each_operator_begins_in_its_opset(beliefs):
    assert [key for key, facts in beliefs.items() if ("exists" in facts) != bool(schema_of(*key))] == []


def test_modelled_operators_have_the_attributes_operands_and_dtypes_of_each_opset(beliefs):
    wrong = {}
    modelled = {key: facts for key, facts in beliefs.items() if "modelled" in facts}
    for (name, opset), facts in modelled.items():
        ours = {fact for fact in facts if fact[0] == "@" or fact[0].isdigit()}
        theirs = facts_of(schema_of(name, opset)) - LEFT_OPAQUE.get(name, set())
        if "ints" in facts:
            # The operator once took integers too, and such a node stays opaque.
            ints = {fact for fact in theirs if fact.startswith(("0:i", "0:u"))}
            assert ints, (name, opset)
            theirs -= ints
        if ours != theirs and opset >= UPGRADED.get(name, 0):
            difference = " ".join(sorted(("+" if fact in ours else "-") + fact for fact in ours ^ theirs))
            wrong.setdefault(f"{name} {difference}", []).append(opset)
    assert len(modelled) > 2000
    assert not wrong, "\n".join(f"{difference} in {opsets}" for difference, opsets in wrong.items())
