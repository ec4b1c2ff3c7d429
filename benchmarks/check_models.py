"""`irvet check` on real models: their optimized forms must hold, and a form with one fault must be flagged."""

import argparse
import json
import sys

from costs import measured
from real_models import BUILD, CORRECT_FORMS, MODELS, QUANTIZED_MODELS, model_path


def check(name: str, form: str, runs: int) -> bool:
    """Prints one row, and says whether the verdict is the right one."""
    run = measured(BUILD / "irvet", "check", model_path(name), model_path(name, form), "--json", "--runs", str(runs))
    result = json.loads(run.output)
    verdict = result.get("verdict", "error")
    right = verdict in (("tested", "proved") if form in CORRECT_FORMS else ("violated",))
    decided = f"{result['decided'] / result['elements']:.0%}" if result.get("elements") else "-"
    print(
        f"{name:17} {form:12} {verdict:13} {decided:>5} decided {run.seconds:6.1f} s {run.gigabytes:5.2f} GB"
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
