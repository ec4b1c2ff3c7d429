"""Exports a trained vision model and a decoder with a cache to build/models. It needs torch, timm and transformers."""

import sys
from pathlib import Path
from typing import Any

import torch

MODELS = Path(__file__).resolve().parent.parent / "build" / "models"


def resnet18(path: Path) -> None:
    import timm

    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    torch.onnx.export(model, (torch.zeros(1, 3, 224, 224),), path, input_names=["image"], dynamo=False)


class Decoder(torch.nn.Module):  # type: ignore[misc]
    """With the flat inputs and results that Optimum gives a decoder."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Any, attention_mask: Any, position_ids: Any, *past: Any) -> tuple[Any, ...]:
        from transformers import DynamicCache

        cache = DynamicCache(list(zip(past[::2], past[1::2], strict=True)))
        result = self.model(input_ids, attention_mask=attention_mask, position_ids=position_ids, past_key_values=cache)
        return result.logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))


def distilgpt2(path: Path) -> None:
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2", attn_implementation="eager")
    parts = [f"{layer}.{part}" for layer in range(model.config.n_layer) for part in ("key", "value")]
    axes = {
        "input_ids": {0: "batch", 1: "sequence"},
        "attention_mask": {0: "batch", 1: "total_sequence"},
        "position_ids": {0: "batch", 1: "sequence"},
    } | {f"past_key_values.{part}": {0: "batch", 2: "past_sequence"} for part in parts}
    tokens = torch.ones(2, 3, dtype=torch.int64)
    example = (tokens, torch.ones(2, 8, dtype=torch.int64), tokens + 4, *(torch.zeros(2, 12, 5, 64) for _ in parts))
    results = ["logits", *(f"present.{part}" for part in parts)]
    names = {"input_names": list(axes), "output_names": results, "dynamic_axes": axes}
    torch.onnx.export(Decoder(model).eval(), example, path, opset_version=17, dynamo=False, **names)


EXPORTS = {"resnet18": resnet18, "distilgpt2": distilgpt2}

if __name__ == "__main__":
    MODELS.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[1:] or EXPORTS:
        EXPORTS[name](MODELS / f"{name}.original.onnx")
