"""One folder for each kind of foreign program. docs/families.md says what it holds.

A folder's first file imports none of the family's packages, since it is read where they are not installed.
"""

from __future__ import annotations

import importlib
import importlib.util
from types import ModuleType

# The last takes the passes that no other claims.
NAMES = ("relax", "mlir", "torch", "onnx")


def families() -> list[ModuleType]:
    return [importlib.import_module(f".{name}", __name__) for name in NAMES]


def target_path(target: str) -> str | None:
    """The name of its module. None for a user's."""
    paths = (f"{__name__}.{name}.targets.{target.replace('-', '_')}" for name in NAMES)
    is_name = target.replace("-", "_").isidentifier()
    return next((path for path in paths if is_name and importlib.util.find_spec(path)), None)


def target_module(target: str) -> ModuleType:
    return importlib.import_module(str(target_path(target)))
