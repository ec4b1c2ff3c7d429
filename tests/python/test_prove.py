"""`irvet prove`, on the built-in rules and on a user's file."""

import json

# The built-in rules that are not proved in full, and why.
ONLY_TESTED = {
    "transpose-into-gemm-a": "Gemm neither moves elements nor computes them one by one",
    "transpose-into-gemm-b": "Gemm neither moves elements nor computes them one by one",
}

ADD_ZERO = """irvet 1
rule add-zero exact {
  %zero = const {0}
  %y = Add %x, %zero
} where shape(%y) == shape(%x) becomes {
  yield %x
}
"""


def test_every_builtin_rule_is_proved_or_listed(irvet):
    done = irvet("prove", "--json")
    rules = json.loads(done.stdout)["rules"]
    assert done.returncode == 0
    assert {rule["name"]: rule["reason"] for rule in rules if rule["verdict"] != "proved"} == ONLY_TESTED
    assert all(rule["shapes_proved"] and rule["max_rank"] >= 2 and rule["tests"] > 0 for rule in rules)


def test_a_witness_is_a_pair_that_check_refutes_too(irvet, tmp_path):
    (tmp_path / "rules.ir").write_text(ADD_ZERO.replace("where shape(%y) == shape(%x) ", ""))
    done = irvet("prove", tmp_path / "rules.ir", "--json")
    (rule,) = json.loads(done.stdout)["rules"]
    assert (done.returncode, rule["verdict"]) == (1, "violated")
    for side in ("before", "after"):
        (tmp_path / f"{side}.ir").write_text(rule["witness"][side])
    assert irvet("check", tmp_path / "before.ir", tmp_path / "after.ir").returncode == 1


def test_a_file_saved_on_windows_gives_the_same_report(irvet, tmp_path):
    (tmp_path / "plain.ir").write_text(ADD_ZERO)
    (tmp_path / "windows.ir").write_text(ADD_ZERO, encoding="utf-8-sig", newline="\r\n")
    report = irvet("prove", tmp_path / "plain.ir").stdout
    assert "before 0, after -0" in report
    assert irvet("prove", tmp_path / "windows.ir").stdout == report


def test_a_rule_that_never_applies_decides_nothing(irvet, tmp_path):
    (tmp_path / "rules.ir").write_text(ADD_ZERO.replace("shape(%y) == shape(%x)", "rank(%x) < 0"))
    assert irvet("prove", tmp_path / "rules.ir", "--tests", "3").returncode == 3


def test_bad_input_is_named(irvet, tmp_path):
    (tmp_path / "cut.ir").write_text(ADD_ZERO[:50])
    for arguments, cause in [
        ([tmp_path / "cut.ir"], "cut.ir:4:1: expected a binding"),
        ([tmp_path / "missing.ir"], "missing.ir"),
        (["--rule", "mul-by-on"], "did you mean 'mul-by-one'"),
        (["--max-rank", "0"], "--max-rank"),
    ]:
        done = irvet("prove", *arguments)
        assert (done.returncode, done.stdout) == (2, "")
        assert cause in done.stderr
