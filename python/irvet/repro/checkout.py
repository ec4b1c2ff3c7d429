"""A `repro.py` names no absolute path, so it goes wherever the project does, and says nothing of where it was."""

from __future__ import annotations

import os
import re
from pathlib import Path


def checkout_with(*names: str) -> Path:
    """The checkout that this script is run in, or else the one that it lies in."""
    for folder in (Path.cwd(), *Path.cwd().parents, *Path(__file__).resolve().parents):
        if all((folder / name).exists() for name in names):
            return folder
    raise FileNotFoundError(f"run this script in the folder that has {', '.join(names)}")


def without_folders(text: str) -> str:
    """With each absolute path cut to its part within the current folder, or else to its last name."""
    return re.sub(r"(?<![\w./)\]])(/[\w.@+~-]+)+/(?=[\w.])", "", text.replace(f"{os.getcwd()}/", ""))
