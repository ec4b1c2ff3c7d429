"""On generated programs, unoptimized ONNX Runtime stays within the tolerance that irvet derives."""

import json
import os
import signal
from collections import Counter

import numpy as np
import onnx
import onnxruntime as ort
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi import onnxruntime_pybind11_state as ort_errors

CASES = 300
REFUSALS = (
    ort_errors.Fail,
    ort_errors.InvalidArgument,
    ort_errors.InvalidGraph,
    ort_errors.NotImplemented,
    ort_errors.RuntimeException,
)


def unoptimized_runtime(model):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def outputs_of(runtime, inputs):
    tensors = [onnx.load_tensor(path) for path in inputs.glob("input_*.pb")]
    return runtime.run(None, {tensor.name: numpy_helper.to_array(tensor) for tensor in tensors})


def kills_the_runtime(model, inputs, tries=3):
    if (child := os.fork()) == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(20)
            outputs_of(unoptimized_runtime(model), inputs)
        finally:
            os._exit(0)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    # A child hangs if a thread of the runtime's held a lock at the fork.
    return kills_the_runtime(model, inputs, tries - 1) if code == -signal.SIGALRM and tries > 1 else code != 0


def verdict_on(irvet, runtime, model, inputs):
    outputs = outputs_of(runtime, inputs)
    for index, output in enumerate(outputs):
        onnx.save_tensor(numpy_helper.from_array(np.asarray(output)), inputs / f"output_{index}.pb")
    return json.loads(irvet("eval", model, "--inputs", inputs, "--expect", inputs, "--json").stdout).get("verdict")


def test_onnx_runtime_agrees_on_generated_programs(irvet, tmp_path):
    irvet.json("gen", "--cases", CASES, "--seed", 1, "--format", "onnx", "--inputs", "--out", tmp_path)
    verdicts = Counter()
    for model in sorted(tmp_path.glob("*/model.onnx")):
        # The runtime's Python interface cannot carry bf16.
        graph = onnx.load(model).graph
        if any(
            value.type.tensor_type.elem_type == onnx.TensorProto.BFLOAT16 for value in [*graph.input, *graph.output]
        ):
            continue
        inputs = model.parent / "test_data_set_0"
        inputs.mkdir(exist_ok=True)
        if kills_the_runtime(model, inputs):
            verdicts["crashed"] += 1
            continue
        try:
            verdict = verdict_on(irvet, unoptimized_runtime(model), model, inputs)
        except REFUSALS:
            continue
        verdicts[verdict] += 1
        if verdict == "violated":
            # The runtime has bugs of its own, so ONNX's reference gets the deciding vote.
            assert verdict_on(irvet, ReferenceEvaluator(str(model)), model, inputs) == "tested", model
    assert verdicts["tested"] > CASES / 2
    assert verdicts["violated"] + verdicts["crashed"] <= CASES / 100
