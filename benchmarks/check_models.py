"""`irvet check` on real models: their optimized forms must hold, and a form with one fault must be flagged."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from real_models import BUILD, CORRECT_FORMS, MODELS, QUANTIZED_MODELS, model_path


def check(name: str, form: str, runs: int) -> bool:
    """Prints one row, and says whether the verdict is the right one."""
    command: list[str | Path] = [
        BUILD / "irvet",
        "check",
        model_path(name),
        model_path(name, form),
        "--json",
        "--runs",
        str(runs),
    ]
    # GNU time forks from a small process. A child of this one would count our memory in its peak.
    with tempfile.NamedTemporaryFile("r") as usage:
        timed = ["time", "--quiet", "--format", "%U %S %M", "--output", usage.name, *command]
        result = json.loads(subprocess.run(timed, stdout=subprocess.PIPE, check=False).stdout)
        user, system, kibibytes = map(float, usage.read().split())
    verdict = result.get("verdict", "error")
    right = verdict in (("tested", "proved") if form in CORRECT_FORMS else ("violated",))
    decided = f"{result['decided'] / result['elements']:.0%}" if result.get("elements") else "-"
    print(
        f"{name:17} {form:12} {verdict:13} {decided:>5} decided {user + system:6.1f} s {kibibytes * 1024 / 1e9:5.2f} GB"
        + ("" if right else "  WRONG"),
        flush=True,
    )
    return right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, metavar="MODEL", help=f"of {', '.join(MODELS)}")
    parser.add_argument("--runs", type=int, default=3, help="sets of inputs for each check")
    arguments = parser.parse_args()
    results = [
        check(name, form, arguments.runs)
        for name in arguments.models
        for form in (*CORRECT_FORMS, "wrong-pads" if name in QUANTIZED_MODELS else "weights-off")
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
