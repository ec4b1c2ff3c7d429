"""Answers irvet's requests. The first part of a request or a reply is JSON, and the others are models and tensors."""

from __future__ import annotations

import dataclasses
import importlib.util
import io
import json
import os
import re
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from ..families import target_module
from ..families.own.solver import Unsolved
from ..repro.script import repro_script
from ..targets import user_file
from ..targets.adapter import Adapter, Failed, Header, OwnFault, Reply, Untranslatable, UsageError
from .artifacts import Files, LargeParts
from .coverage import watched
from .releases import releases_of, too_old

SHOWN_FRAMES = 3
SHOWN_CHARACTERS = 600


def open_adapter(target: str) -> Adapter:
    is_file = ".py:" in target and not target.startswith("cmd:")
    module = user_file if is_file else target_module("command" if target.startswith("cmd:") else target)
    adapter: Adapter = module.open_target(target)
    return adapter


def summary_of(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error).strip()[:SHOWN_CHARACTERS]}".removesuffix(": ")


def is_ours(path: str) -> bool:
    return path.startswith(os.path.dirname(os.path.dirname(is_ours.__code__.co_filename)) + "/")


def crash_of(error: BaseException, detail: Callable[[BaseException], str]) -> Header:
    """The site is the same whenever one bug strikes, so it has nothing of the model in it."""
    if isinstance(error, Failed):
        return {"crash": str(error), "site": error.site}
    if isinstance(error, SystemExit):
        return {"crash": f"it called exit({error.code!r})", "site": "exit"}
    # A pass manager wraps what its passes raise.
    while error.__cause__ is not None:
        error = error.__cause__
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not is_ours(frame.filename)]
    places = [f"at {os.path.basename(frame.filename)}:{frame.lineno} in {frame.name}" for frame in frames]
    site = type(error).__name__
    if native_place := re.search(r"\w+\.(?:cc|cpp|h|hpp):\d+", str(error)):
        site += " at " + native_place[0]
    elif frames:
        functions = [f"{os.path.basename(frame.filename)}:{frame.name}" for frame in frames]
        # The stack may run out in any helper of the function that recurses.
        site += " in " + (max(functions, key=functions.count) if isinstance(error, RecursionError) else functions[-1])
    site = f"{site}: {detail(error)}".removesuffix(": ")
    return {"crash": "\n".join(["it raised " + summary_of(error), *places[::-1][:SHOWN_FRAMES]]), "site": site}


def encode(header: Header) -> bytes:
    # A message may hold bytes that were not text, which JSON cannot carry.
    return json.dumps(header, ensure_ascii=False).encode(errors="replace")


class Service:
    def __init__(self, target: str, make_adapter: Callable[[str], Adapter] = open_adapter) -> None:
        self.target = target
        self.load_error: Header | None = None
        self.files = Files()
        self.large_parts = LargeParts()
        try:
            self.adapter = make_adapter(target)
            self.runtime = self.adapter.runtime()
            self.reference = self.adapter.reference()
        except UsageError as error:
            self.load_error = {"usage": str(error)}
        except ModuleNotFoundError as error:
            self.load_error = {"missing": error.name or str(error)}
        except Exception as error:
            self.load_error = {"usage": f"cannot load {target}: {summary_of(error).splitlines()[0]}"}
        if self.load_error and (advice := too_old(target)):
            self.load_error = {"usage": advice}

    def answer(self, request: list[bytes]) -> list[bytes]:
        if self.load_error:
            return [encode(self.load_error)]
        header = json.loads(request[0])
        try:
            parts = self.files.parts_of(header, request[1:], self.adapter)
            self.adapter.rehearses = header.get("rehearses", False)
            reply, parts = getattr(self, header["verb"], self.ask_family)(header, parts)
            reply, parts = self.large_parts.by_path(reply, parts)
        except Unsolved as unsolved:
            reply, parts = {"solve": unsolved.queries}, []
        except Untranslatable as gap:
            reply, parts = {"unsupported": str(gap)}, []
        except UsageError as error:
            reply, parts = {"usage": str(error)}, []
        except Exception:
            reply, parts = {"internal": traceback.format_exc()}, []
        return [encode(reply), *parts]

    def releases(self, header: Header, parts: list[bytes]) -> Reply:
        return {"releases": [releases_of(target) for target in header["targets"]]}, []

    def requirements(self, header: Header, parts: list[bytes]) -> Reply:
        from .requirements import packages_used, requirements_of

        project = Path(os.fsdecode(parts[0]))
        names = {"irvet"}
        if header["of_target"]:
            names = packages_used(self.target, self.adapter.family()["name"], project) - names
        found = requirements_of(names, project)
        reply = {"lines": found.lines, "copies": list(found.copies), "unreachable": found.unreachable}
        return {**reply, "python": "{}.{}".format(*sys.version_info)}, list(found.copies.values())

    def describe(self, header: Header, parts: list[bytes]) -> Reply:
        if deafness := self.adapter.deafness():
            fault = f"{self.adapter.description.version} cannot be tested pass by pass: {deafness}"
            raise UsageError(f"{fault}. {too_old(self.target) or ''}".removesuffix(". "))
        return {
            **dataclasses.asdict(self.adapter.description),
            "family": self.adapter.family(),
            "newest_edition": self.adapter.newest_edition(),
            "runtime": self.runtime.name if self.runtime else "",
            "reference": self.reference.name if self.reference else "",
            "slow_runtime": self.runtime is not None and self.runtime.is_slow,
        }, []

    def apply(self, header: Header, parts: list[bytes]) -> Reply:
        (model,) = parts
        try:
            return self.adapter.apply(model, header["passes"], header["again"])
        except (Untranslatable, OwnFault):
            raise
        except BaseException as error:
            refusal = self.adapter.refusal(model, error)
            return {"unsupported": refusal} if refusal else crash_of(error, self.adapter.crash_site), []

    def trace(self, header: Header, parts: list[bytes]) -> Reply:
        if self.target.startswith("cmd:"):
            return {"numbers": []}, [b""]
        watcher = watched(lambda: self.adapter.apply(parts[0], [header["pass"]], True))
        return {"numbers": sorted(watcher.numbers)}, [watcher.branches()]

    def unmet(self, header: Header, parts: list[bytes]) -> Reply:
        return {"unmet": self.adapter.unmet(parts[0])}, []

    def ask_family(self, header: Header, parts: list[bytes]) -> Reply:
        serve = getattr(self.adapter, "serve_" + header["verb"], None)
        reply: Reply = serve(header, parts) if serve else getattr(self.adapter, "answer_" + header["verb"])(*parts)
        return reply

    def pack(self, header: Header, parts: list[bytes]) -> Reply:
        import numpy as np

        from .tensors import arrays_in

        file = io.BytesIO()
        np.savez(file, **arrays_in(header["tensors"], parts))
        return {}, [file.getvalue()]

    def unpack(self, header: Header, parts: list[bytes]) -> Reply:
        if importlib.util.find_spec("numpy") is None:
            raise UsageError("reading it takes numpy; install that, or give another --python")
        from .tensors import arrays_saved_in, reply_with

        arrays = arrays_saved_in(parts[0])
        listed, elements = reply_with(list(arrays.values()))
        return {**listed, "names": list(arrays)}, elements

    def run(self, header: Header, parts: list[bytes]) -> Reply:
        assert self.runtime is not None
        return self.runtime.run(parts[0], header["inputs"], parts[1:])

    def run_reference(self, header: Header, parts: list[bytes]) -> Reply:
        assert self.reference is not None
        return self.reference.run(parts[0], header["inputs"], parts[1:])

    def repro(self, header: Header, parts: list[bytes]) -> Reply:
        return {}, [repro_script(self.adapter, header, dict(zip(header["beside"], parts))).encode()]
