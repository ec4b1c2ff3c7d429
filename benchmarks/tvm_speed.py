"""Cases a second on one job through TVM passes whose results can be lifted, beside compiling and running each case."""

import sys
import time

import tvm
from campaign import run_campaign
from tvm import relax

from irvet.families.relax.execute import compiled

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


def main() -> None:
    compiling = compile_seconds()
    print(f"TVM {tvm.__version__} compiles three operators in {1000 * compiling:.0f} ms")
    for name in sys.argv[1:] or PASSES:
        rate = run_campaign(f"tvm:{name}", f"--cases {CASES} --jobs 1").wall_rate
        print(f"{name}: {rate:.0f} cases a second, {rate * compiling:.0f} for each compilation")


if __name__ == "__main__":
    main()
