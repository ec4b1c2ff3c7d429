"""Calls of PyTorch as text, so that the worker runs the very line that a `repro.py` shows."""

from __future__ import annotations

import ast
import functools
import sys
from dataclasses import dataclass
from typing import Any

from torch import fx
from torch._inductor import config
from torch._inductor.pattern_matcher import stable_topological_sort
from torch._inductor.virtualized import V

from ...repro.excerpt import Excerpt, excerpt


def rewritten(gm: Any, rewrite: Any, options: dict[str, Any]) -> Any:
    """Runs a pass as Inductor does: on each subgraph too, and with the graph's fake mode at hand."""
    fakes = [node.meta.get("val") for node in gm.graph.nodes]
    mode = next((fake.fake_mode for fake in fakes if hasattr(fake, "fake_mode")), None)
    with config.patch(options), V.set_fake_mode(mode):
        for part in [module for module in gm.modules() if isinstance(module, fx.GraphModule)][::-1]:
            result = rewrite(part)
            part = result if isinstance(result, fx.GraphModule) else part
            stable_topological_sort(part.graph)
            part.recompile()
    return part


@functools.cache
def compiled(code: str) -> Any:
    return compile(code, __spec__.origin or "", "eval")


@dataclass(frozen=True)
class Snippet:
    code: str
    # The module whose names the code uses.
    home: str
    # Of Inductor's config, as pairs.
    options: tuple[tuple[str, Any], ...] = ()

    def evaluate(self, **names: Any) -> Any:
        return eval(compiled(self.code), {**vars(sys.modules[self.home]), **names})

    def transform(self, gm: Any) -> Any:
        """For code over `gm`, which changes that or gives another."""
        return rewritten(gm, lambda part: self.evaluate(gm=part), dict(self.options))

    def transform_code(self) -> str:
        return f"rewritten(gm, lambda gm: {self.code}, {dict(self.options)!r})"

    def source(self) -> Excerpt:
        """All that the code needs."""
        return excerpt(self.home, *(node.id for node in ast.walk(ast.parse(self.code)) if isinstance(node, ast.Name)))
