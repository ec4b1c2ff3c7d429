"""Apache TVM: the translation in both directions, its passes, a user's own, and the instrument."""

import json
import subprocess
import sys
import warnings

import numpy as np
import pytest
import tvm
import tvm_ffi
from tvm import relax

import irvet.tvm
from irvet.families.relax.build import build_module
from irvet.families.relax.build_ops import BUILDERS
from irvet.families.relax.contracts import CONTRACTS
from irvet.families.relax.lift import lift_module
from irvet.families.relax.mentions import operators_named_in

PASSES = """
import irvet, tvm
from tvm import relax

def replacing(name, old, new):
    @relax.expr_functor.mutator
    class Mutator(relax.PyExprMutator):
        def visit_call_(self, call):
            call = self.visit_expr_post_order(call)
            return new(*call.args) if getattr(call.op, "name", "") == old else call

    @relax.transform.function_pass(opt_level=0, name=name)
    def replace(function, module, context):
        return Mutator(module).visit_expr(function)

    return replace

@tvm.transform.module_pass(opt_level=0)
def DropFirstBinding(module, context):
    main = module["main"]
    first, *others = main.body.blocks
    body = relax.SeqExpr([type(first)(list(first.bindings)[1:]), *others], main.body.body)
    module["main"] = relax.Function(main.params, body, main.ret_ty, attrs=main.attrs)
    return module

@tvm.transform.module_pass(opt_level=0)
def Touch(module, context):
    module["main"] = module["main"].with_attr("touched", True)
    return module

AbsToRelu = replacing("AbsToRelu", "relax.abs", relax.op.nn.relu)
TruncToAtan = replacing("TruncToAtan", "relax.trunc", relax.op.atan)
Flatten = replacing("Flatten", "relax.abs", lambda x: relax.op.abs(relax.op.abs(x)))
irvet.contract(ensures="no-dataflow")(Flatten)
pipeline = tvm.transform.Sequential(
    [relax.transform.TopologicalSort("breadth-first"), AbsToRelu, relax.transform.DeadCodeElimination()]
)
unlifted = [relax.transform.ToNonDataflow(), TruncToAtan, relax.transform.LegalizeOps()]
"""


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(PASSES)
    names = {}
    exec(PASSES, names)
    return names


def module_of(*operators):
    builder, x = relax.BlockBuilder(), relax.Var("x", relax.TensorType([2, 3], "float32"))
    with builder.function("main", [x]):
        with builder.dataflow():
            value = x
            for operator in operators:
                value = builder.emit(operator(value))
            value = builder.emit_output(value)
        builder.emit_func_output(value)
    return builder.get()


def run_repro(folder):
    assert "import irvet" not in (folder / "repro.py").read_text()
    return subprocess.run([sys.executable, folder / "repro.py"], cwd="/", capture_output=True).returncode


def test_enough_is_covered():
    assert len(BUILDERS) >= 50
    assert sum(hasattr(relax.transform, spec.name) for spec in CONTRACTS) >= 30


def test_a_program_means_the_same_after_the_trip_through_relax(irvet, mine):
    """After a built-in pass, the program itself is compared with what is built of it and lifted again."""
    result = irvet.json("test", "dce,to-anf,cse,mine.py:Touch", "--cases", 600, "--seed", 1)
    assert (result["findings"], result["verdicts"]["tool_error"]) == ([], 0)
    assert result["verdicts"]["skipped"] < 100


def test_a_bug_of_tvm_is_found_shown_in_tvmscript_and_confirmed(irvet):
    findings = irvet.json("test", "tvm:ExpandMatmulOfSum", "--cases", 800, "--seed", 1)["findings"]
    crash = next(finding for finding in findings if finding["property"] == "no-crash")
    folder = irvet.folder / crash["path"]
    assert crash["ops"] <= 3
    assert "R.matmul(" in (folder / "report.txt").read_text()
    assert (run_repro(folder), irvet("replay", folder).returncode) == (1, 1)


def test_a_pass_that_narrows_the_valid_sizes_is_confirmed_without_running(irvet, tmp_path):
    (tmp_path / "model.ir").write_text(
        "func @main(%x: f32[2], %a: f32[N], %b: f32[2]) {\n%s = Add %a, %b\n%y = MatMul %x, %s\nreturn %y\n}"
    )
    (finding,) = irvet.json("test", "tvm:ExpandMatmulOfSum", "model.ir")["findings"]
    assert (finding["property"], run_repro(tmp_path / finding["path"])) == ("same-shapes", 1)


def test_a_wrong_size_that_tvm_infers_is_no_fault_of_a_pass(irvet, tmp_path):
    (tmp_path / "model.ir").write_text(
        "func @main(%x: f32[1]) {\n%zero = const i64[] {0}\n%down = const i64[] {-1}\n"
        "%none = Range %zero, %zero, %down\n%y = Abs %x\nreturn %y, %none\n}"
    )
    result = irvet.json("test", "tvm:LegalizeOps", "model.ir")
    assert (result["findings"], result["verdicts"]["skipped"]) == ([], 1)


@pytest.mark.parametrize("casts", ["fresh", "redundant"])
def test_what_is_built_does_not_depend_on_the_numbers_of_values(casts):
    def built(numbers):
        plain = {"captures": [], "pure": True, "recursive": False, "attrs": {}, "blocks": []}
        steps = zip(["Abs", "Exp", "Neg", "Relu", "Tanh"], numbers, numbers[1:])
        bindings = [{"op": op, "args": [arg], "results": [result], **plain} for op, arg, result in steps]
        body = {"params": numbers[:1], "results": numbers[-1:], "bindings": bindings}
        types = [{"dtype": "f32", "shape": [2]}] * 11
        main = {"name": "main", "pure": True, "recursive": False, "vars": types, "body": body}
        return build_module({"pure_values": True, "spelling": {"relax.casts": casts}, "functions": [main]})

    dense = built([0, 1, 2, 3, 4, 5])
    assert 0 < dense.script().count("match_cast") < 5
    assert tvm_ffi.structural_equal(dense, built([0, 2, 4, 6, 8, 10]))


def test_tidying_alone_is_not_firing(irvet):
    (run,) = irvet.json("test", "tvm:ReorderTakeAfterMatmul", "--cases", 100, "--seed", 1)["passes"]
    assert run["runs"] > 50
    assert run["changed"] < run["runs"] / 10


KERNEL_FAULT = """
import tvm
from tvm import relax

@tvm.transform.module_pass(opt_level=0)
def legalize(module, _):
    def wrong(builder, call):
        return builder.call_te(tvm.topi.min, call.args[0], call.attrs.axis, call.attrs.keepdims)

    return relax.transform.LegalizeOps({"relax.max": wrong})(module)
"""


def test_kernels_are_judged_on_every_case(irvet):
    result = irvet.json("test", "tvm:LegalizeOps", "--cases", 100, "--seed", 1)
    assert result["verdicts"]["tested"] > 6 * result["verdicts"]["inconclusive"]
    assert result["verdicts"]["tool_error"] == 0


def test_a_wrong_kernel_is_found(irvet):
    (irvet.folder / "kernels.py").write_text(KERNEL_FAULT)
    (irvet.folder / "patterns").mkdir()
    pattern = "pattern max\nfunc @main(%x: f32[2,3]) {\n  %y = ReduceMax %x\n  return %y\n}\n"
    (irvet.folder / "patterns/max.ir").write_text(pattern)
    result = irvet.json("test", "kernels.py:legalize", "--patterns", "patterns", "--cases", 8, "--seed", 1)
    assert ("same-values", ["ReduceMax"]) in [(each["property"], each["trigger"]) for each in result["findings"]]


def test_a_write_in_place_shows_to_a_later_reader(irvet, tmp_path):
    builder, x = relax.BlockBuilder(), relax.Var("x", relax.TensorType([3], "float32"))
    with builder.function("main", [x]):
        with builder.dataflow():
            shared = builder.emit(relax.op.exp(x))
            late = builder.emit_output(relax.op.negative(shared))
            early = builder.emit_output(relax.op.abs(builder.emit(relax.op.add(shared, x))))
        builder.emit_func_output(relax.Tuple([early, late]))
    before = builder.get()
    right = relax.transform.DataflowUseInplaceCalls()(before)
    (block,) = right["main"].body.blocks
    first, reader, *rest = block.bindings
    body = relax.SeqExpr([relax.DataflowBlock([first, *rest, reader])], right["main"].body.body)
    wrong = right.clone()
    wrong["main"] = relax.Function([x], builder.normalize(body), attrs=right["main"].attrs)
    assert "call_tir_inplace" in right.script()
    assert lift_module(right) != lift_module(wrong)
    for name, module in {"before": before, "right": right, "wrong": wrong}.items():
        (tmp_path / f"{name}.json").write_text(tvm.ir.save_json(module))
        (tmp_path / f"{name}.ir").write_text(lift_module(module))
    for extension in ("ir", "json"):
        assert irvet("check", f"before.{extension}", f"right.{extension}").returncode == 0
        assert irvet("check", f"before.{extension}", f"wrong.{extension}").returncode == 1


@pytest.mark.parametrize(
    "body",
    [
        """%three = const i64[] {3}
        %y = loop %three, _, %x (%i, %go, %state) {
          %next = Abs %state
          %sum = Sub %next, %x
          yield %go, %sum
        }""",
        "%narrow = Cast %x, to=bf16\n%y = Abs %narrow",
    ],
)
def test_a_fault_in_a_loop_or_in_bf16_is_found_and_its_script_shows_it(irvet, mine, tmp_path, body):
    (tmp_path / "a.ir").write_text(f"func @main(%x: f32[8]) {{\n{body}\nreturn %y\n}}\n")
    assert irvet("test", "tvm:LegalizeOps", "a.ir").returncode == 0
    (finding,) = irvet.json("test", "mine.py:AbsToRelu", "a.ir")["findings"]
    assert subprocess.run([sys.executable, tmp_path / finding["path"] / "repro.py"]).returncode == 1


def test_a_lowering_pass_is_prepared_for(irvet, tmp_path):
    (tmp_path / "model.json").write_text(tvm.ir.save_json(module_of(relax.op.abs, relax.op.exp)))
    result = irvet.json("test", "tvm:FuseTIR", "model.json")
    assert {run["name"] for run in result["passes"] if run["changed"]} == {
        f"tvm:{name}" for name in ("LegalizeOps", "AnnotateTIROpPattern", "FuseOps", "FuseTIR")
    }
    assert result["verdicts"]["tested"] == 1


def test_a_sequential_is_blamed_pass_by_pass_on_a_saved_module(irvet, mine, tmp_path):
    (tmp_path / "model.json").write_text(tvm.ir.save_json(module_of(relax.op.tanh, relax.op.abs, relax.op.exp)))
    (finding,) = irvet.json("test", "mine.py:pipeline", "model.json")["findings"]
    assert (finding["passes"], finding["property"], finding["ops"]) == (
        ["mine.py:pipeline#AbsToRelu"],
        "same-values",
        1,
    )
    assert run_repro(tmp_path / finding["path"]) == 1
    (tmp_path / "mine.py").write_text(PASSES.replace("relax.op.nn.relu", "relax.op.abs"))
    assert run_repro(tmp_path / finding["path"]) == 0


def test_a_module_that_cannot_be_lifted_is_judged_on_the_runtime(irvet, mine, tmp_path):
    (tmp_path / "model.json").write_text(tvm.ir.save_json(module_of(relax.op.tanh, relax.op.trunc)))
    (finding,) = irvet.json("test", "mine.py:unlifted", "model.json")["findings"]
    assert finding["passes"] == ["mine.py:unlifted#TruncToAtan"]
    assert "own checker and runtime judged it" in (tmp_path / finding["path"] / "report.txt").read_text()
    assert irvet("replay", finding["path"]).returncode == 1


def test_a_file_that_is_no_module_gets_one_line(irvet, tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"nodes": 3}))
    run = irvet("test", "tvm", "model.json")
    assert (run.returncode, run.stderr.count("\n"), "model.json: " in run.stderr) == (2, 1, True)


def test_the_pass_that_corrupts_is_blamed_and_not_the_one_that_crashes(mine, tmp_path):
    stock = relax.transform
    passes = tvm.transform.Sequential([stock.CanonicalizeBindings(), mine["DropFirstBinding"], stock.LegalizeOps()])

    def pipeline(module):
        return relax.build(passes(module), "llvm")

    module = module_of(relax.op.abs, relax.op.exp)
    with pytest.raises(tvm.error.InternalError):
        pipeline(module.clone())

    watched = tvm.transform.PassContext(instruments=[irvet.tvm.instrument(tmp_path)])
    with pytest.raises(irvet.tvm.PassViolation, match="the fault of DropFirstBinding"), watched:
        pipeline(module.clone())

    watcher = irvet.tvm.instrument(tmp_path, raises=False)
    with (
        pytest.warns(UserWarning),
        pytest.raises(tvm.error.InternalError),
        tvm.transform.PassContext(instruments=[watcher]),
    ):
        pipeline(module.clone())
    (violation,) = watcher.violations
    assert (violation.culprit, violation.property) == ("DropFirstBinding", "well-formed")
    assert relax.analysis.check_well_formed(tvm.ir.load_json((violation.path / "before.json").read_text()))


@pytest.mark.parametrize(("name", "broken"), [("AbsToRelu", "same-values"), ("Flatten", "no-dataflow")])
def test_the_instrument_checks_values_and_a_users_contract(mine, tmp_path, name, broken):
    watched = tvm.transform.PassContext(instruments=[irvet.tvm.instrument(tmp_path)])
    with pytest.raises(irvet.tvm.PassViolation, match=f"{broken}: the fault of {name}"), watched:
        mine[name](module_of(relax.op.abs))


@pytest.mark.parametrize("operator", [relax.op.abs, relax.op.asin])
def test_the_instrument_never_breaks_a_sound_build(tmp_path, operator):
    watcher, target = irvet.tvm.instrument(tmp_path), tvm.target.Target("llvm")
    with warnings.catch_warnings(), tvm.transform.PassContext(opt_level=3, instruments=[watcher]):
        warnings.simplefilter("error", UserWarning)
        module = relax.transform.CanonicalizeBindings()(module_of(relax.op.tanh, operator))
        built = relax.build(module, target, relax_pipeline=relax.get_default_pipeline(target))
    result = relax.VirtualMachine(built, tvm.cpu())["main"](tvm.runtime.tensor(np.zeros((2, 3), "float32")))
    assert (result.numpy() == 0).all()
    assert (watcher.violations, watcher.counts["compared"] > 0) == ([], True)
    assert watcher.counts["not lifted"] > 0


def test_the_operators_that_a_file_names_are_favoured():
    source = (
        'call.op.name == "relax.add"; relax.op.nn.conv2d(x); R.permute_dims(x); is_op("relax.nn.rms_norm"); relax.Var'
    )
    assert operators_named_in(source) == ["Add", "Conv", "RMSNormalization", "Transpose"]
