"""The operators that a user's file names. A campaign leans towards them."""

from __future__ import annotations

import re

from .build_ops import ALIKE, BUILDERS

NAMED = re.compile(r"\b(?:relax|R)\.(?:op\.)?((?:nn\.)?[a-z]\w*)")
# By Relax's name, where irvet's is not the same but for case and underscores.
OURS = {
    **{theirs: ours for ours, theirs in ALIKE.items()},
    **{name: f"Reduce{name.title()}" for name in ("max", "mean", "min", "prod", "sum")},
    **{f"nn.{name}_norm": f"{name}Normalization" for name in ("batch", "group", "instance", "layer", "rms")},
    **{"astype": "Cast", "broadcast_to": "Expand", "expand_dims": "Unsqueeze", "permute_dims": "Transpose"},
    **{"maximum": "Max", "minimum": "Min", "power": "Pow", "strided_slice": "Slice", "take": "Gather"},
    "nn.avg_pool": "AveragePool",
}


def operators_named_in(source: str) -> list[str]:
    """A pass of TVM's hides its function, so the whole file is read."""
    by_letters = {name.lower(): name for name in BUILDERS}
    names = {re.sub(r"\dd", "", name) for name in NAMED.findall(source)}
    spelled = {OURS.get(name, name).removeprefix("nn.").replace("_", "").lower() for name in names}
    return sorted(by_letters[name] for name in spelled if name in by_letters)
