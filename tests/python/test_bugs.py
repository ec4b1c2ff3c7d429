"""Each row of docs/bugs.md is a stored case."""

import re

import pytest
from conftest import ROOT

FOLDERS = sorted(path.name for path in (ROOT / "bugs").iterdir())
INSTALLED_ELSEWHERE = {"torch", "executorch", "torch-onnx", "iree", "enzyme"}


def test_the_rows_are_the_cases():
    linked = re.findall(r"\]\(\.\./(bugs/.*?\.ir)\)", (ROOT / "docs/bugs.md").read_text())
    assert sorted(linked) == sorted(str(path.relative_to(ROOT)) for path in (ROOT / "bugs").glob("*/*.ir"))


@pytest.mark.parametrize("target", [name for name in FOLDERS if name not in INSTALLED_ELSEWHERE])
def test_the_silent_ones_still_show(irvet, target):
    """A crash may need stray memory, and a hang takes the whole time-out."""
    rows = re.findall(rf"\]\(\.\./(bugs/{target}/.*?\.ir)\) \| silent", (ROOT / "docs/bugs.md").read_text())
    cases = rows[:8] or sorted((ROOT / "bugs" / target).iterdir())[:1]
    replays = irvet.json("replay", *(ROOT / case for case in cases))["findings"]
    assert [replay["path"] for replay in replays if replay["verdict"] != "violated"] == []
