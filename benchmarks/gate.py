"""Whether the gate fails for a second bug, and stays green for changes that add none, on benchmarks/gate_passes.py.

With default settings unless --cases is given. Each column counts the runs that exit 1, and `?` marks any other failure.
"""

import argparse
import re
import runpy
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from campaign import IRVET

PASSES = Path(__file__).resolve().with_name("gate_passes.py")


def source(first: bool, second: bool) -> str:
    text = PASSES.read_text().replace("FIRST = True", f"FIRST = {first}")
    return text.replace("SECOND = False", f"SECOND = {second}")


def refactor(folder: Path, name: str) -> None:
    """Moves the rules to another file, renames every function, and has the nodes that they write named."""
    text = (
        (folder / "passes.py").read_text().replace("    node.op_type = op\n", "    node.op_type, node.name = op, ''\n")
    )
    for old in (name, "become", "attribute", "run"):
        text = re.sub(rf"(?<![.\w]){old}\b", f"tidier_{old}", text)
    (folder / "rules.py").write_text("# Tidied.\n" + text)
    (folder / "passes.py").write_text(f"from rules import tidier_{name} as {name}\n")


class Project:
    def __init__(self, folder: Path, name: str, cases: int | None) -> None:
        self.folder, self.name, self.cases = folder, name, cases

    def checkout(self, label: str, first: bool, second: bool, baseline_of: Path | None = None) -> Path:
        """With a baseline of its own unless it is a change to another checkout."""
        folder = self.folder / label
        folder.mkdir()
        (folder / "passes.py").write_text(source(first, second))
        cases = f"cases = {self.cases}\n" if self.cases else ""
        (folder / "irvet.toml").write_text(f'passes = ["passes.py:{self.name}"]\nseed = 1\njobs = 1\n{cases}')
        if baseline_of:
            shutil.copy(baseline_of / "irvet-baseline.toml", folder)
        else:
            gate(folder, "--update-baseline")
        return folder


def gate(folder: Path, *flags: object) -> int:
    run = subprocess.run([IRVET, "ci", *map(str, flags)], cwd=folder, capture_output=True, text=True, check=False)
    with open(folder / "log.txt", "a") as log:
        print(f"== exit {run.returncode} of {flags}\n{run.stdout}{run.stderr}", file=log)
    return run.returncode


def measure(project: Project, green_seeds: range, other_seeds: range) -> dict[str, list[int]]:
    main = project.checkout("main", True, False)
    if "[[known]]" not in (main / "irvet-baseline.toml").read_text():
        print(f"{project.name}: its first bug was not found")
    worse = project.checkout("worse", True, True, main)
    same = project.checkout("same", True, False, main)
    tidied = project.checkout("tidied", True, False, main)
    refactor(tidied, project.name)
    exits = {
        "second bug, --base": [gate(worse, "--base", main)],
        "second bug": [gate(worse)],
        "same seed": [gate(same)],
    }
    if green_seeds:
        both = project.checkout("both", True, True)
        fixed = project.checkout("fixed", False, True, both)
        for label, change, base in (
            ("unchanged", same, main),
            ("refactored", tidied, main),
            ("one fixed", fixed, both),
        ):
            exits[f"{label}, --base"] = [gate(change, "--base", base, "--seed", seed) for seed in green_seeds]
    exits["other seeds"] = [gate(same, "--seed", seed) for seed in other_seeds]
    return exits


def main() -> None:
    kinds = runpy.run_path(str(PASSES))["KINDS"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PASS", default=list(kinds))
    parser.add_argument("--cases", type=int)
    parser.add_argument("--green-seeds", type=int, default=5, help="how many seeds for each change that adds no bug")
    parser.add_argument("--other-seeds", type=int, default=20, help="how many for unchanged code with no --base")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the checkouts and their logs")
    options = parser.parse_args()
    red: Counter[str] = Counter()
    runs: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for number, name in enumerate(options.names):
            folder = (options.keep or Path(scratch)).resolve() / name
            folder.mkdir(parents=True)
            # With fewer seeds each, the passes still cover as many between them.
            green, other = 1 + number * options.green_seeds % 5, 101 + number * options.other_seeds % 20
            seeds = range(green, green + options.green_seeds), range(other, other + options.other_seeds)
            cells = []
            for label, exits in measure(Project(folder, name, options.cases), *seeds).items():
                red[label] += exits.count(1)
                runs[label] += len(exits)
                cells.append(f"{label} {exits.count(1)}{'?' * sum(code > 1 for code in exits)}")
            print(f"{name} ({kinds[name]}): {'; '.join(cells)}", flush=True)
    for label, count in runs.items():
        print(f"{label}: red in {red[label]} of {count}")


if __name__ == "__main__":
    main()
