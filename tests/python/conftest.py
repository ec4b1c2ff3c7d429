import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
# `scripts/setup test` fills it.
DOWNLOADS = ROOT / "build/downloads"


class Irvet:
    """Runs the program under test, which IRVET names, in a test's own folder."""

    def __init__(self, folder):
        self.path = os.path.abspath(os.environ.get("IRVET", ROOT / ".venv/bin/irvet"))
        self.folder = folder

    def __call__(self, *args):
        command = [self.path, *map(str, args)]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=600)

    def json(self, *args):
        run = self(*args, "--json")
        assert run.returncode in (0, 1, 3), run.stderr
        return json.loads(run.stdout)


@pytest.fixture
def irvet(tmp_path):
    return Irvet(tmp_path)


@pytest.fixture(autouse=True)
def this_python(monkeypatch):
    """Makes the tests' interpreter the `python3` on which irvet falls back."""
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
