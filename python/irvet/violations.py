"""What an instrument reports of a user's own build."""

from __future__ import annotations

import hashlib
import re
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Violation:
    # A pass's name.
    culprit: str
    property: str
    detail: str
    # Of the reproducer's folder.
    path: Path

    def __str__(self) -> str:
        heading = f"VIOLATED {self.property}: the fault of {self.culprit}"
        return f"{heading}\n  {self.detail}\n  the reproducer is in {self.path}"


class PassViolation(Exception):
    """Its message names the pass at fault."""


def folder_for(out: Path, culprit: str, content: str) -> Path:
    return out / f"{re.sub(r'[^A-Za-z0-9-]', '_', culprit)[:48]}-{hashlib.sha256(content.encode()).hexdigest()[:6]}"


def save_folder(folder: Path, files: dict[str, str]) -> None:
    """Whole or not at all. One that is there has the same module."""
    if folder.exists():
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        for name, text in files.items():
            (draft / name).write_text(text)
        draft.rename(folder)


def save_or_warn(folder: Path, files: dict[str, str]) -> None:
    try:
        save_folder(folder, files)
    except OSError as error:
        warnings.warn(f"irvet cannot save {folder}: {error.strerror}", stacklevel=1)
