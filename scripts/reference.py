#!/usr/bin/env python3
"""Writes docs/reference.md from what the program says of itself. With --print, prints it instead."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
IRVET = ROOT / ".venv/bin/irvet"

HEADING = """\
# Reference

`scripts/reference.py` writes this page from `irvet --help` and `irvet list`.
[The command line](cli.md) explains verdicts, inputs and the JSON."""


def output_of(*words: str) -> str:
    return subprocess.run([IRVET, *words], capture_output=True, text=True, check=True).stdout


def listed(kind: str) -> Any:
    return json.loads(output_of("list", kind, "--json"))[kind]


def table(head: str, rows: list[tuple[str, str]]) -> str:
    lines = [f"| `{name}` | {' '.join(text.split()).replace('|', '&#124;')} |" for name, text in rows]
    return "\n".join([f"| {head} | |", "|---|---|", *lines])


def entries(help_text: str) -> list[tuple[str, str]]:
    """The indented lines of a help before its examples: what is typed, and what it means."""
    listing = re.sub(r"\n {20,}", "  ", help_text.partition("Examples:")[0])
    found = re.findall(r"^  (\S.*?)(?:  +|(?<=[A-Z.]) (?=[A-Z][a-z]))(\S.*)$", listing, re.MULTILINE)
    return [(re.sub(r" (TEXT|U?INT|FLOAT|REQUIRED|\.\.\.)\b.*| \.\.\.", "", name), text) for name, text in found]


def commands() -> list[str]:
    names = [(name, text) for name, text in entries(output_of("--help")) if not name.startswith("-")]
    helps = {name: output_of(name, "--help") for name, _ in names}
    flags = {name: [row for row in entries(text) if row[0] != "-h,--help"] for name, text in helps.items()}
    shared = [row for row in flags["test"] if sum(row in rows for rows in flags.values()) > 3]
    sections = [f"## Flags of several commands\n\n{table('Flag', shared)}"]
    for name, summary in names:
        usage = re.findall(r"Usage: (.*)", helps[name])[0].replace(" [OPTIONS]", "")
        also = ", ".join(f"`{flag}`" for flag, text in flags[name] if (flag, text) in shared)
        own = [row for row in flags[name] if row not in shared]
        sections.append(
            f"## `irvet {name}`\n\n`{usage}`. {summary}. Of the above it takes {also}.\n\n{table('Argument', own)}"
        )
    return sections


def page() -> str:
    properties = listed("properties")
    rows = [
        [(each["name"], each["summary"]) for each in properties if each["universal"] == kind] for kind in (True, False)
    ]
    targets = [(each["name"], each["summary"].rpartition(" (")[0]) for each in listed("targets")]
    operators = ", ".join(each["name"] for each in listed("ops") if not each["name"].islower())
    return (
        "\n\n".join(
            [
                HEADING,
                *commands(),
                f"## Properties\n\nEvery pass is held to these, unless it waives them.\n\n{table('Property', rows[0])}",
                f"A [contract](contracts.md) may also name these.\n\n{table('Condition', rows[1])}",
                f"## Targets\n\n{table('Target', sorted(targets))}",
                f"## Operators\n\n{operators}.",
            ]
        )
        + "\n"
    )


if __name__ == "__main__":
    if "--print" in sys.argv:
        print(page(), end="")
    else:
        (ROOT / "docs/reference.md").write_text(page())
