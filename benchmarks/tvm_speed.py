"""Cases a second on one job through TVM passes whose results can be lifted, beside compiling and running each case."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tvm
from tvm import relax

from irvet.relax.execute import compiled

PASSES = ["EliminateCommonSubexpr", "DeadCodeElimination", "ReorderPermuteDimsAfterConcat"]
CASES = 4000


def compile_seconds() -> float:
    builder, x = relax.BlockBuilder(), relax.Var("x", relax.TensorType([3, 3], "float32"))
    with builder.function("main", [x]):
        builder.emit_func_output(relax.op.nn.relu(relax.op.add(relax.op.matmul(x, x), x)))
    compiled(builder.get(), "main")
    start = time.process_time()
    compiled(builder.get(), "main")
    return time.process_time() - start


def run(name: str, cases: int) -> tuple[float, int]:
    """Wall time with one job, since the CPU time of a worker's children is not passed up."""
    with tempfile.TemporaryDirectory() as out:
        flags = ["--cases", str(cases), "--seed", "1", "--jobs", "1", "--out", out, "--json"]
        command = [str(Path(sys.executable).with_name("irvet")), "test", f"tvm:{name}", *flags]
        summary = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    return summary["seconds"], len(summary["findings"])


def main() -> None:
    compiling = compile_seconds()
    print(f"TVM {tvm.__version__} compiles three operators in {1000 * compiling:.0f} ms")
    for name in sys.argv[1:] or PASSES:
        seconds, findings = run(name, CASES)
        rate = CASES / seconds
        print(f"{name}: {rate:.0f} cases a second, {rate * compiling:.0f} for each compilation; {findings} findings")


if __name__ == "__main__":
    main()
