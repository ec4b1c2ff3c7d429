"""Runs the benchmarks of docs/benchmarks.md, and prints their figures."""

import argparse
import json
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from campaign import IRVET, run_campaign

HERE = Path(__file__).resolve().parent
PROGRAMS = HERE.parent / "build/release/benchmarks"


def output_of(*command: object) -> str:
    run = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if run.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{run.stderr[-2000:]}")
    return run.stdout


def beside_nnsmith(options: argparse.Namespace) -> None:
    peer = json.loads(output_of(options.nnsmith, HERE / "nnsmith_rates.py")) if options.nnsmith else {}
    microseconds = re.findall(r"straight line +\S+ +(\S+)", output_of(PROGRAMS / "benchmark_generator"))[0]
    ort = run_campaign("ort", "--ops 10 --jobs 1 --time 30")
    for name, rate in (("generating", 1e6 / float(microseconds)), ("testing", ort.cpu_rate)):
        ratio = f", {rate / peer[name]:.1f} times NNSmith's {peer[name]:.1f}" if peer else ""
        print(f"{name} 10 operators: {rate:.0f} a second{ratio}")
    print(f"outside the target's processes: {sum(ort.own_cpu.values()) / ort.cpu_seconds:.0%} of the time")


def builtin(options: argparse.Namespace) -> None:
    one, two = (run_campaign("builtin", f"--cases 40000 --jobs {jobs}") for jobs in (1, 2))
    print(f"builtin: {one.cpu_rate:.0f} cases a second; two jobs are {two.wall_rate / one.wall_rate:.2f} times one")
    for name in ("dce", "cse", "simplify"):
        print(f"{name} alone: {run_campaign(name, '--cases 20000 --jobs 1').cpu_rate:.0f} cases a second")


def shrinking(options: argparse.Namespace) -> None:
    print(output_of(PROGRAMS / "benchmark_shrinking", sys.executable), end="")


def start_up(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        pair = [Path(scratch, "before.ir"), Path(scratch, "after.ir")]
        for path, work in zip(pair, ("Add %x, %x", "Sum %x, %x")):
            path.write_text(f"func @main(%x: f32[2,3]) {{\n  %y = {work}\n  return %y\n}}\n")
        totals = []
        for _ in range(21):
            output_of(IRVET, "check", *pair)
            totals.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))
    print(f"irvet check: {1000 * statistics.median(b - a for a, b in zip(totals, totals[1:])):.0f} ms")


def memory(options: argparse.Namespace) -> None:
    seconds = 60 * options.minutes
    run = run_campaign("onnxoptimizer", f"--jobs 1 --time {seconds}")
    first, whole = run.peak_megabytes(60), run.peak_megabytes(seconds)
    print(f"memory of a campaign: {first:.0f} MB in its first minute, {whole:.0f} MB in {options.minutes}")


def scaling(options: argparse.Namespace) -> None:
    print(output_of(PROGRAMS / "benchmark_scaling"), end="")


def tvm(options: argparse.Namespace) -> None:
    print(output_of(sys.executable, HERE / "tvm_speed.py"), end="")


def main() -> None:
    benchmarks = {each.__name__: each for each in (beside_nnsmith, builtin, shrinking, start_up, scaling, tvm, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these: " + ", ".join(benchmarks))
    parser.add_argument("--nnsmith", metavar="PYTHON", help="an interpreter that has NNSmith 0.1.0")
    parser.add_argument("--minutes", type=int, default=10, help="how long to watch a campaign's memory")
    options = parser.parse_args()
    if unknown := set(options.names) - set(benchmarks):
        parser.error(f"there is no benchmark {min(unknown)}")
    for name in options.names or benchmarks:
        benchmarks[name](options)
        sys.stdout.flush()


if __name__ == "__main__":
    main()
