"""PyTorch's family, through the interpreter that `scripts/setup test` keeps torch in. Each start takes seconds."""

import json
import os
import shutil
import subprocess

import pytest
from conftest import ROOT

PYTHON = ROOT / "build/torch/bin/python"
SOURCES = ROOT / "tests/python/for_torch"


def python(*args, folder, **variables):
    command = [PYTHON, *map(str, args)]
    return subprocess.run(command, cwd=folder, env={**os.environ, **variables}, capture_output=True, text=True)


def campaign(irvet, passes, cases, *more):
    return irvet.json("test", passes, *more, "--python", PYTHON, "--seed", 1, "--cases", cases, "--jobs", 1)


@pytest.fixture(autouse=True)
def passes(tmp_path):
    shutil.copy(SOURCES / "fx_passes.py", tmp_path)


@pytest.mark.parametrize(
    "name", ["subtract_negation", "merge_relus", "SquareByProduct", "abs_of_negation", "fuse_multiply_add"]
)
def test_a_right_pass_holds(irvet, name):
    result = campaign(irvet, f"fx_passes.py:{name}", 300)
    assert result["findings"] == []
    assert result["verdicts"]["tested"] > 60
    assert result["verdicts"]["tool_error"] == 0


def test_each_wrong_pass_of_a_list_is_blamed_and_its_script_fails_until_it_is_fixed(irvet):
    findings = sorted(campaign(irvet, "fx_passes.py:wrong_ones", 300)["findings"], key=lambda each: each["ops"])
    by_kind = {(each["passes"][0].partition("#")[2], each["property"]): each for each in findings[::-1]}
    for kind in [("wrong_clone", "same-aliasing"), ("wrong_write", "same-mutation"), ("wrong_gelu", "same-values")]:
        assert by_kind[kind]["ops"] == 1
        script = irvet.folder / by_kind[kind]["path"] / "repro.py"
        assert python(script, folder=irvet.folder).returncode == 1
        assert python(script, folder=irvet.folder, FIXED="1").returncode == 0


def test_a_bound_that_no_usual_input_reaches_is_found_and_its_script_shows_it(irvet):
    finding = next(each for each in campaign(irvet, "fx_passes.py:wrong_bound", 40)["findings"])
    assert python(irvet.folder / finding["path"] / "repro.py", folder=irvet.folder).returncode == 1


def test_a_custom_operator_is_not_taken_for_its_namesake(irvet):
    assert "same-values" in [each["property"] for each in campaign(irvet, "fx_passes.py:wrong_kernel", 30)["findings"]]


def test_exported_programs_are_compared_and_shrunk(irvet, tmp_path):
    assert python(SOURCES / "models.py", folder=tmp_path).returncode == 0
    assert irvet("check", "silu.pt2", "silu.onnx", "--python", PYTHON).returncode == 0
    assert irvet.json("check", "silu.pt2", "relu.pt2", "--python", PYTHON)["property"] == "same-values"
    assert campaign(irvet, "fx_passes.py:silu_by_sigmoid", 1, "silu.pt2")["findings"] == []
    (finding,) = campaign(irvet, "fx_passes.py:wrong_alpha", 1, "silu.pt2")["findings"]
    assert finding["ops"] == 2

    def against_twice(name):
        return irvet.json("check", "twice.pt2", f"{name}.pt2", "--python", PYTHON)

    assert against_twice("doubled")["shapes"] == "proved"
    assert against_twice("capped")["property"] == "same-values"
    assert against_twice("cut")["property"] == "same-shapes"


@pytest.mark.parametrize(
    ("name", "cases", "broken"),
    [
        ("torch:core-decomposition.select_scatter", 200, "same-dtypes"),
        ("torch:core-decomposition.threshold", 40, "same-values"),
        ("torch:splitwithsizes_cat_replace", 60, "same-aliasing"),
        ("executorch:AddmmToLinearTransform", 400, "same-values"),
        ("torch-onnx:avg_pool2d", 30, "same-values"),
    ],
)
def test_a_known_bug_is_found_and_its_script_shows_it(irvet, name, cases, broken):
    finding = next(each for each in campaign(irvet, name, cases)["findings"] if each["property"] == broken)
    assert python(irvet.folder / finding["path"] / "repro.py", folder=irvet.folder).returncode == 1


@pytest.mark.parametrize(
    ("target", "names"),
    [
        ("torch", "matmul_fuse_pattern_two merge_std_var permute_matmul_fusion reuse_partial split_cat_aten_pass"),
        ("executorch", "FuseRMSNormPass FuseBatchNormWithConvPass RemoveToCopyPass MergeSplitConcatChainPass"),
    ],
)
def test_passes_that_wait_for_an_option_a_size_an_idiom_or_a_stage_fire(tmp_path, target, names):
    run = python(SOURCES / "firing.py", target, *names.split(), folder=tmp_path, PYTHONPATH=str(ROOT / "python"))
    assert run.stdout.split() == names.split(), run.stderr


def test_what_eager_leaves_open_convicts_no_pass_and_hides_nothing_else(tmp_path):
    run = python(SOURCES / "open_results.py", folder=tmp_path, PYTHONPATH=str(ROOT / "python"))
    expected = ["left-open", "convicts"] * 6 + ["acquits"] + ["acquits", "convicts"] * 3
    assert run.stdout.split() == expected, run.stderr


def test_an_attention_is_drawn_only_with_a_value_for_each_key(tmp_path):
    ask = (
        "import torch\n"
        "from irvet.families.torch.drawing.preconditions import is_allowed\n"
        "from irvet.families.torch.program import Value\n"
        "for rows in (2, 3):\n"
        "    operands = [Value(result=torch.ones(1, 1, size, 2)) for size in (1, 2, rows)]\n"
        "    print(is_allowed(Value(torch.ops.aten.scaled_dot_product_attention.default, operands)))"
    )
    run = python("-c", ask, folder=tmp_path, PYTHONPATH=str(ROOT / "python"))
    assert run.stdout.split() == ["True", "False"], run.stderr


def test_an_operator_of_the_newest_opset_is_exported_at_that_opset(irvet, tmp_path):
    save = "import torch; torch.export.save(torch.export.export(torch.nn.GELU(), (torch.ones(3),)), 'gelu.pt2')"
    assert python("-c", save, folder=tmp_path).returncode == 0
    assert campaign(irvet, "torch-onnx:gelu", 1, "gelu.pt2")["verdicts"]["tested"] == 1


def test_the_exporter_answers_only_for_the_results_that_a_program_reads(irvet, tmp_path):
    """It gives the mean another dtype than eager in f64."""
    save = (
        "import torch\n"
        "for place in (0, 1):\n"
        "    forward = lambda self, x: torch.native_layer_norm(x, [3], x, None, 0.1)[place]\n"
        "    model = type('Model', (torch.nn.Module,), {'forward': forward})()\n"
        "    torch.export.save(torch.export.export(model, (torch.arange(3.0).double(),)), f'{place}.pt2')"
    )
    assert python("-c", save, folder=tmp_path).returncode == 0
    broken = [
        {each["property"] for each in campaign(irvet, "torch-onnx:native_layer_norm", 1, name)["findings"]}
        for name in ("0.pt2", "1.pt2")
    ]
    assert ["runs" in each for each in broken] == [False, True]


@pytest.mark.parametrize(
    ("name", "result", "size"), [("ScalarToTensorPass", "x + 1.5", 3), ("PruneEmptyTensorsPass", "torch.stack([x])", 0)]
)
def test_a_pass_of_executorch_may_leave_a_tensor_or_an_edge_operator_in_the_graph(irvet, tmp_path, name, result, size):
    program = f"type('Model', (torch.nn.Module,), {{'forward': lambda self, x: {result}}})()"
    save = f"import torch; torch.export.save(torch.export.export({program}, (torch.ones({size}),)), 'model.pt2')"
    assert python("-c", save, folder=tmp_path).returncode == 0
    verdicts = campaign(irvet, f"executorch:{name}", 1, "model.pt2")["verdicts"]
    assert verdicts["tested"] + verdicts["proved"] == 1


def test_the_instrument_names_the_pass_at_fault(tmp_path):
    run = python(SOURCES / "instrumented.py", folder=tmp_path, PYTHONPATH=str(ROOT / "python"))
    seen = json.loads(run.stdout)
    assert seen["right"]["held"] and seen["right"]["counts"]["compared"] > 0
    assert seen["dynamic"]["held"]
    assert seen["wrong"]["culprits"] == [["post_grad_custom_post_pass", "same-values"]]
    assert not seen["wrong"]["held"]
    assert list(tmp_path.glob("irvet-findings/*/after.txt"))
