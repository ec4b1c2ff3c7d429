"""TVM's own verdict on the form of a module."""

from __future__ import annotations

import re
from typing import Any

from tvm import relax


def form_fault(module: Any) -> str | None:
    try:
        relax.analysis.well_formed(module)
    except Exception as error:
        return str(error).strip().splitlines()[0]
    return None


def gist_of(message: str) -> str:
    """The first words of one of TVM's messages that stay the same whenever one bug strikes."""
    plain = re.sub(r"R\.\w+\(.*|[(\[\"'].*?[)\]\"']", " ", message.splitlines()[0] if message else "")
    return " ".join(re.findall(r"\b(?![lg]v\b)[A-Za-z]{2,}\b", plain)[:6])
