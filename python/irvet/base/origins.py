"""Says which files a target's code comes from. If the base and the change share one, the base is not its own."""

from __future__ import annotations

import functools
import importlib.util
import inspect
import os
import re
import shutil
import sys
from pathlib import Path
from typing import Any

from ..families.onnx.targets.command import Command, words_of
from ..targets.adapter import UsageError
from ..targets.user_file import NoSuchPass, members_of, module_with
from ..worker.service import open_adapter, summary_of
from .imports import INTERPRETER, is_released, is_system_program

# Their classes hold a user's pass, and are not the pass.
FRAMEWORKS = ("onnx_ir", "onnxscript", "torch", "tvm", "tvm_ffi")


def file_of(member: Any) -> str | None:
    while isinstance(member, functools.partial):
        member = member.func
    member = inspect.unwrap(member)
    if inspect.isfunction(member) or inspect.ismethod(member):
        return member.__code__.co_filename
    module = member.__module__ if inspect.isbuiltin(member) else type(member).__module__
    return None if module.partition(".")[0] in FRAMEWORKS else getattr(sys.modules.get(module), "__file__", None)


def files_of_value(file: str, name: str) -> list[str]:
    members = members_of(getattr(module_with(file, Path(file).resolve(), name), name))
    return [found for found in map(file_of, members) if found] or [file]


def programs_run_by(script: str) -> list[str]:
    with open(script, errors="replace") as file:
        first, rest = file.readline(200), file.read(100_000)
    if not (script.endswith(".sh") or re.match(r"#!.*sh\b", first)):
        return []
    words = re.findall(r"[\w./+-]+", re.sub(r"(^|\s)#.*", "", first + rest))
    found = (word if os.path.isabs(word) and os.path.isfile(word) else shutil.which(word) for word in words)
    return [program for program in found if program and not is_system_program(program)]


def files_of_command(target: str) -> list[str]:
    program, *arguments = words_of(target)
    files = [word for word in arguments if os.path.isfile(word)]
    is_interpreter = INTERPRETER.fullmatch(os.path.basename(program))
    if not is_interpreter and os.sep in program and not os.path.exists(program):
        raise NoSuchPass(program)
    Command(target)
    if is_interpreter and "-m" in arguments[:-1]:
        module = importlib.util.find_spec(arguments[arguments.index("-m") + 1])
        files.append(str(module.origin) if module and module.origin else str(shutil.which(program)))
    elif is_interpreter and not files and any(re.search(r"\.(py|sh|js|pl|rb)$", word) for word in arguments):
        raise NoSuchPass(program)
    elif not is_interpreter or not files:
        files.append(str(shutil.which(program)))
    return files + [found for file in files for found in programs_run_by(file)]


def files_of_package(target: str) -> list[str]:
    first_package = open_adapter(target).module.PACKAGES.split()[0].replace("-", "_")
    return [str(importlib.import_module(target if target in sys.modules else first_package).__file__)]


def origins_of(target: str) -> list[str]:
    stem, is_file, name = target.rpartition(".py:")
    if target.startswith("cmd:"):
        definitions = files_of_command(target)
    else:
        definitions = files_of_value(stem + ".py", name) if is_file else files_of_package(target)
    modules = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in list(sys.modules.items())}
    files = {name: Path(file).resolve() for name, file in modules.items() if isinstance(file, str)}
    # The file itself may do no more than import the pass.
    own = Path(stem + ".py").resolve()
    others = [file for name, file in files.items() if file != own and file.exists() and not is_released(name, file)]
    return [f"file {os.path.realpath(file)}" for file in [*map(Path, definitions), *others]]


class OriginService:
    def __init__(self, target: str) -> None:
        try:
            self.lines = origins_of(target.removeprefix("origins:"))
        except NoSuchPass:
            self.lines = ["missing"]
        except UsageError as error:
            self.lines = [f"error {error}"]
        except Exception as error:
            self.lines = [f"error {summary_of(error).splitlines()[0]}"]

    def answer(self, request: list[bytes]) -> list[bytes]:
        return [os.fsencode(line) for line in self.lines]
