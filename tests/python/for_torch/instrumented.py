"""Compiles a model under the instrument, with a right pass and then a wrong one. Prints what it saw."""

import json
import warnings

import torch
from torch._inductor import config

import irvet.torch

aten = torch.ops.aten


def swapping(new):
    def swap(graph):
        for node in graph.find_nodes(op="call_function", target=aten.relu.default):
            node.target, node.args = new, (node.args[0], 0)

    return swap


def seen_with(a_pass, **options):
    torch._dynamo.reset()
    torch.manual_seed(0)
    layers = [torch.nn.Conv1d(2, 3, 2), torch.nn.BatchNorm1d(3), torch.nn.ReLU(), torch.nn.Linear(4, 2)]
    model = torch.nn.Sequential(*layers).eval()
    with irvet.torch.instrument(raises=False) as checker, config.patch(post_grad_custom_post_pass=a_pass):
        torch.compile(model, **options)(torch.randn(3, 2, 5))
    culprits = [[each.culprit, each.property] for each in checker.violations]
    return {"held": checker.held, "culprits": culprits, "counts": checker.counts}


torch.set_grad_enabled(False)
warnings.simplefilter("ignore")
right, wrong = swapping(aten.clamp_min.default), swapping(aten.clamp_max.default)
print(json.dumps({"right": seen_with(right), "dynamic": seen_with(right, dynamic=True), "wrong": seen_with(wrong)}))
