#!/usr/bin/env python3
"""Replays the cases in bugs/, and writes their rows in docs/bugs.md. Exits 1 if one of them no longer fails.

A case's first line is a comment that says what is wrong. Rows of targets that are not named stay as they are.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/bugs.md"
SECTION = re.compile(r"^(?=## )", re.MULTILINE)
ROW = re.compile(r"^\| .*\]\(\.\./bugs/.*\| (.*) \|$", re.MULTILINE)
TOTALS = re.compile(r"\| Target \| Bugs \|.*?\n\n", re.DOTALL)


def replayed(paths: list[Path], python: str | None) -> list[dict[str, Any]]:
    command = [str(ROOT / ".venv/bin/irvet"), "replay", *map(str, paths), "--impact", "--json"]
    run = subprocess.run(
        command + (["--python", python] if python else []), capture_output=True, text=True, check=False
    )
    reply = json.loads(run.stdout)
    if "error" in reply:
        sys.exit(reply["error"])
    return list(reply["findings"])


def row_of(path: Path, replay: dict[str, Any]) -> tuple[int, str]:
    """With its rank, as irvet orders findings."""
    impact = replay["impact"]
    words = [word for word in ("silent", "default", "ordinary") if impact[word]]
    words += [f"needs {' and '.join(impact['needs'])}"] if impact["needs"] else []
    passes = ", ".join(f"`{name.partition(':')[2]}`" for name in replay["passes"]) or "No pass"
    what = path.read_text().partition("\n")[0].removeprefix("# ")
    rank = 6 * impact["silent"] + 5 * impact["default"] + 4 * impact["ordinary"]
    return -rank, f"| {passes} | [{what}](../{path.relative_to(ROOT)}) | {', '.join(words)} |"


def totals(sections: dict[str, str]) -> str:
    counts = {}
    for target, section in sections.items():
        impacts = ROW.findall(section)
        harmful = [impact for impact in impacts if impact.startswith("silent, default")]
        counts[f"`{target}`"] = [len(impacts), sum("silent" in each for each in impacts), len(harmful)]
        counts[f"`{target}`"].append(sum(each.endswith("ordinary") for each in harmful))
    counts["All"] = [sum(column) for column in zip(*counts.values())]
    rows = [f"| {name} | {' | '.join(map(str, numbers))} |" for name, numbers in counts.items()]
    return "\n".join(
        ["| Target | Bugs | Silent | And by default | And ordinary |", "|---|---|---|---|---|", *rows, "\n"]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="+", metavar="TARGET", help="a folder of bugs/")
    parser.add_argument("--python", help="the interpreter that has those targets")
    options = parser.parse_args()
    heading, *rest = SECTION.split(PAGE.read_text())
    sections = {section.split()[1].strip("`"): section for section in rest}
    gone = []
    for target in options.targets:
        paths = sorted((ROOT / "bugs" / target).glob("*.ir"))
        replays = dict(zip(paths, replayed(paths, options.python)))
        gone += [path for path, replay in replays.items() if replay["verdict"] != "violated"]
        rows = sorted(row_of(path, replay) for path, replay in replays.items() if path not in gone)
        lead = sections.get(target, f"## `{target}`\n\n").partition("| Pass |")[0]
        sections[target] = lead + "\n".join(
            ["| Pass | Bug | Impact |", "|---|---|---|", *(row for _, row in rows), "\n"]
        )
    PAGE.write_text((TOTALS.sub(lambda _: totals(sections), heading) + "".join(sections.values())).rstrip() + "\n")
    for path in gone:
        print(f"{path.relative_to(ROOT)} no longer fails")
    return int(bool(gone))


if __name__ == "__main__":
    sys.exit(main())
