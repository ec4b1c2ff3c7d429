"""Plants faults in three models as f32, fused, f16 and int8, and counts those that `irvet check` finds and places.

With `--tools irvet polygraphy`, that tool compares all layers of the same pairs.
"""

import argparse
import collections
import itertools
import json
import random
import statistics
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import onnx
from costs import Run, measured
from model_faults import Fault, Planter
from real_models import BUILD, feeds_for, model_path
from shipped_forms import NUMERICS, form_path

MODELS = ["resnet18", "minilm", "distilgpt2"]
# A fault counts if it moves its own node's result by more than this share.
BUDGETS = {"f32": 1e-4, "fused": 1e-4, "f16": 5e-3, "int8": 5e-2}


@dataclass
class Tally:
    outcomes: collections.Counter[str] = field(default_factory=collections.Counter)
    correct: list[Run] = field(default_factory=list)
    faulty: list[Run] = field(default_factory=list)
    # By model, the least at which Polygraphy passes each pair. The correct one is first.
    tolerances: dict[str, list[float]] = field(default_factory=dict)


def check(name: str, form: str, path: Path, seconds: str) -> tuple[Run, dict[str, Any]]:
    flags = ["--numerics", NUMERICS[form], "--time", seconds, "--json"]
    run = measured(BUILD / "irvet", "check", model_path(name), path, *flags)
    return run, json.loads(run.output or "{}")


def places_of(fault: Fault, names: set[str]) -> set[str]:
    """The node's result, if the original has that name, and else the first values after it that it has."""
    places, unnamed = set(), set(fault.node.output)
    for node in fault.model.graph.node:
        places |= unnamed & names
        unnamed -= names
        if not unnamed.isdisjoint(node.input):
            unnamed |= set(node.output)
    return places | (unnamed & names)


def try_form(name: str, form: str, arguments: argparse.Namespace, tally: Tally) -> None:
    original = onnx.load(model_path(name))
    feeds, names = feeds_for(original), {value for node in original.graph.node for value in node.output}
    correct, faulty = form_path(name, form), form_path(name, form).with_suffix(".faulty.onnx")
    if "polygraphy" in arguments.tools:
        from all_layers import layers_of, least_tolerance

        layers = layers_of(model_path(name), feeds)
        tally.tolerances[name] = [least_tolerance(layers, layers_of(correct, feeds))]
    if "irvet" in arguments.tools and not arguments.only_faults:
        run, result = check(name, form, correct, arguments.time)
        tally.correct.append(run)
        print(f"{name} {form}: {result.get('verdict')} in {run.seconds:.1f} s", flush=True)

    faults = Planter(correct, feeds).faults(BUDGETS[form], random.Random(f"{arguments.seed} {name} {form}"))
    for number, fault in enumerate(itertools.islice(faults, arguments.each)):
        faulty.write_bytes(fault.model.SerializeToString())
        if "polygraphy" in arguments.tools:
            tally.tolerances[name].append(least_tolerance(layers, layers_of(faulty, feeds)))
        if "irvet" not in arguments.tools:
            continue
        run, result = check(name, form, faulty, arguments.time)
        first = [place for region in result.get("where", [])[:1] for place in region["nodes"] + region["values"]]
        is_placed = not (places_of(fault, names) | {fault.node.name}).isdisjoint(first)
        outcome = "placed" if is_placed else result.get("verdict", "error")
        tally.outcomes[outcome] += 1
        tally.faulty.append(run)
        if not is_placed:
            kept = faulty.rename(correct.with_suffix(f".missed-{number}.onnx"))
            print(f"  {kept.name}: {fault.kind} of {fault.node.name}, by {fault.moves_by:.2g}: {outcome}", flush=True)


def cost_of(runs: list[Run]) -> str:
    seconds = statistics.median(run.seconds for run in runs)
    return f"a median of {seconds:.1f} s and at most {max(run.gigabytes for run in runs):.1f} GB"


def print_polygraphy(form: str, models: list[str], tally: Tally) -> None:
    from all_layers import command_line

    def found_at(tolerance: float) -> int:
        """A model whose correct form fails too tells nothing."""
        told = [faulty for correct, *faulty in tally.tolerances.values() if correct <= tolerance]
        return sum(least > tolerance for faulty in told for least in faulty)

    needed = [correct for correct, *_ in tally.tolerances.values()]
    tolerance = max((1.001 * each for each in needed), key=found_at)
    with tempfile.TemporaryDirectory() as folder:
        runs = [
            command_line(path, form_path(name, form), feeds_for(onnx.load(path)), tolerance, Path(folder))
            for name, path in zip(models, map(model_path, models), strict=True)
        ]
    found = found_at(tolerance)
    alarms = sum(run.code != 0 for run in runs)
    print(f"{form}: Polygraphy at {tolerance:.2g} finds {found}, with {alarms} false alarms, in {cost_of(runs)}")
    print(f"  each correct model needs {', '.join(f'{least:.2g}' for least in needed)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=MODELS, choices=MODELS)
    parser.add_argument("--forms", nargs="+", default=list(BUDGETS), choices=list(BUDGETS))
    parser.add_argument("--each", type=int, default=17, help="faults in each form of each model")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--time", default="60", help="seconds for each check")
    parser.add_argument("--only-faults", action="store_true", help="do not check the correct forms")
    parser.add_argument("--tools", nargs="+", default=["irvet"], choices=["irvet", "polygraphy"])
    arguments = parser.parse_args()
    for form in arguments.forms:
        tally = Tally()
        for name in arguments.models:
            try_form(name, form, arguments, tally)
        if tally.faulty:
            print(f"{form}: of {len(tally.faulty)} faults {dict(tally.outcomes)}, in {cost_of(tally.faulty)}")
        if tally.correct:
            print(f"{form}: the correct ones exit {[run.code for run in tally.correct]}, in {cost_of(tally.correct)}")
        if "polygraphy" in arguments.tools:
            print_polygraphy(form, arguments.models, tally)


if __name__ == "__main__":
    main()
