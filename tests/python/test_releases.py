"""A release of a target that irvet cannot drive is refused by name. The old releases here are stand-ins."""

import os

import pytest

DEAF = """
import onnxslim

slim = onnxslim.slim
onnxslim.slim = lambda model, **switches: slim(model)
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    return tmp_path / "site"


def claim_release(site, package, release):
    (site / f"{package}-{release}.dist-info").mkdir()
    (site / f"{package}-{release}.dist-info/METADATA").write_text(f"Name: {package}\nVersion: {release}\n")


def test_a_target_that_ignores_its_switches_is_refused(irvet, site):
    (site / "sitecustomize.py").write_text(DEAF)
    run = irvet("list", "passes", "onnxslim")
    assert run.returncode == 2
    assert "with every pass switched off it still removes" in run.stderr
    assert "too old" not in run.stderr

    claim_release(site, "onnxslim", "0.1.48")
    assert "onnxslim 0.1.48 is too old" in irvet("list", "passes", "onnxslim").stderr


def test_a_release_that_cannot_be_loaded_is_named(irvet, site):
    (site / "onnxscript.py").write_text("")
    claim_release(site, "onnxscript", "0.3.2")
    run = irvet("list", "passes", "onnxscript")
    assert run.returncode == 2
    assert "onnxscript 0.3.2 is too old for onnxscript; run `pip install 'onnxscript>=" in run.stderr


def test_a_build_that_works_may_call_itself_anything(irvet, site):
    claim_release(site, "onnxoptimizer", "0.0.0")
    assert irvet("list", "passes", "onnxoptimizer").returncode == 0
    listed = {target["name"]: target for target in irvet.json("list", "targets")["targets"]}
    assert (listed["onnxoptimizer"]["installed"], listed["onnxoptimizer"]["releases"]) == (
        True,
        {"onnxoptimizer": "0.0.0"},
    )
