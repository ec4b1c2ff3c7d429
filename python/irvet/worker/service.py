"""Answers irvet's requests. The first part of a request or a reply is JSON, and the others are models and tensors."""

from __future__ import annotations

import dataclasses
import importlib
import importlib.util
import json
import os
import re
import traceback
from typing import TYPE_CHECKING, Any

from ..repro.script import repro_script
from ..targets.adapter import Adapter, NotAModel, UsageError

if TYPE_CHECKING:
    from .runtime import Runtime

Header = dict[str, Any]
Reply = tuple[Header, list[bytes]]

SHOWN_FRAMES = 3
SHOWN_CHARACTERS = 600


def open_adapter(target: str) -> Adapter:
    module = "user_file" if ".py:" in target else target
    adapter: Adapter = importlib.import_module("..targets." + module, __package__).open_target(target)
    return adapter


def open_runtime() -> Runtime | None:
    if importlib.util.find_spec("onnxruntime") is None:
        return None
    from .runtime import Runtime

    return Runtime()


def summary_of(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error).strip()[:SHOWN_CHARACTERS]}".removesuffix(": ")


def crash_of(error: BaseException) -> Header:
    """The site is the same whenever one bug strikes, so it has nothing of the model in it."""
    if isinstance(error, NotAModel):
        return {"crash": str(error), "site": "wrong result"}
    if isinstance(error, SystemExit):
        return {"crash": f"it called exit({error.code!r})", "site": "exit"}
    # A pass manager wraps what its passes raise.
    while error.__cause__ is not None:
        error = error.__cause__
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith("irvet/")]
    places = [f"at {os.path.basename(frame.filename)}:{frame.lineno} in {frame.name}" for frame in frames]
    site = type(error).__name__
    if native_place := re.search(r"\w+\.(?:cc|cpp|h|hpp):\d+", str(error)):
        site += " at " + native_place[0]
    elif frames:
        site += f" in {os.path.basename(frames[-1].filename)}:{frames[-1].name}"
    return {"crash": "\n".join(["it raised " + summary_of(error), *places[::-1][:SHOWN_FRAMES]]), "site": site}


def encode(header: Header) -> bytes:
    # A message may hold bytes that were not text, which JSON cannot carry.
    return json.dumps(header, ensure_ascii=False).encode(errors="replace")


class Service:
    def __init__(self, target: str) -> None:
        self.load_error: Header | None = None
        try:
            self.adapter = open_adapter(target)
            self.runtime = open_runtime()
        except UsageError as error:
            self.load_error = {"usage": str(error)}
        except ModuleNotFoundError as error:
            self.load_error = {"missing": error.name or str(error)}
        except Exception as error:
            self.load_error = {"usage": f"cannot load {target}: {summary_of(error).splitlines()[0]}"}

    def answer(self, request: list[bytes]) -> list[bytes]:
        if self.load_error:
            return [encode(self.load_error)]
        header = json.loads(request[0])
        handlers = {"describe": self.describe, "apply": self.apply, "run": self.run, "repro": self.repro}
        try:
            reply, parts = handlers[header["verb"]](header, request[1:])
        except Exception:
            reply, parts = {"internal": traceback.format_exc()}, []
        return [encode(reply), *parts]

    def describe(self, header: Header, parts: list[bytes]) -> Reply:
        description = dataclasses.asdict(self.adapter.description)
        return {**description, "runtime": self.runtime.name if self.runtime else ""}, []

    def apply(self, header: Header, parts: list[bytes]) -> Reply:
        (model,) = parts
        try:
            result = self.adapter.transform(model, header["passes"])
        except BaseException as error:
            refusal = self.adapter.refusal(model, error)
            return {"unsupported": refusal} if refusal else crash_of(error), []
        return {}, [] if result == model else [result]

    def run(self, header: Header, parts: list[bytes]) -> Reply:
        assert self.runtime is not None
        return self.runtime.run(parts[0], header["inputs"], parts[1:])

    def repro(self, header: Header, parts: list[bytes]) -> Reply:
        return {}, [repro_script(self.adapter, header).encode()]
