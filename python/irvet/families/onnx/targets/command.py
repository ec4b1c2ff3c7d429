"""`cmd:COMMAND`: any program that reads one ONNX file and writes another."""

from __future__ import annotations

import importlib.util
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from ....repro.checkout import checkout_with
from ....repro.excerpt import Excerpt, excerpt
from ....targets.adapter import Description, Failed, PassSpec, UsageError
from ..adapter import OnnxAdapter


def run_command(words: list[str], data: bytes, folder: str = ".") -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        given, made = Path(scratch, "in.onnx"), Path(scratch, "out.onnx")
        given.write_bytes(data)
        command = [word.replace("{in}", str(given)).replace("{out}", str(made)) for word in words]
        subprocess.run(command, cwd=folder, check=True)
        return made.read_bytes()


def words_of(target: str) -> list[str]:
    try:
        return shlex.split(target.removeprefix("cmd:"))
    except ValueError as error:
        raise UsageError(f"cannot read the command of {target}: {error}") from error


def portable(word: str) -> str:
    """A program that PATH has goes by its name, and any other file by its path from the current folder."""
    flag, equals, path = word.rpartition("=")
    if not os.path.isabs(path) or not os.path.exists(path):
        return word
    if shutil.which(os.path.basename(path)) == path:
        return flag + equals + os.path.basename(path)
    return flag + equals + os.path.join(".", os.path.relpath(path))


class Command(OnnxAdapter):
    def __init__(self, target: str) -> None:
        words = words_of(target)
        if not words or shutil.which(words[0]) is None:
            raise UsageError(f"cannot run {target}: there is no such program")
        self.words = words + [place for place in ("{in}", "{out}") if not any(place in word for word in words)]
        super().__init__(__name__, Description(shlex.join(words), [PassSpec("")], [""], False, in_python=False))

    def transform(self, data: bytes, passes: list[str]) -> bytes:
        try:
            return run_command(self.words, data)
        except subprocess.CalledProcessError as error:
            code = error.returncode
            if code < 0:
                raise Failed(f"it was killed by {signal.Signals(-code).name}", signal.Signals(-code).name) from None
            raise Failed(f"it exited with code {code}", f"exit {code}") from None
        except FileNotFoundError:
            raise Failed("it wrote no file", "wrong result") from None

    def refusal(self, data: bytes, error: BaseException) -> str | None:
        return super().refusal(data, error) if importlib.util.find_spec("onnx") else None

    def transform_source(self) -> Excerpt:
        source = excerpt(__name__, "run_command") + excerpt(checkout_with.__module__, "checkout_with")
        words = [portable(word) for word in self.words]
        files = [word for word in words if os.path.exists(word)]
        call = f"run_command({words!a}, data, str(checkout_with(*{files!a})))"
        source.definitions.append(f"def transform(data: bytes, passes: list[str]) -> bytes:\n    return {call}")
        return source


def open_target(name: str) -> OnnxAdapter:
    return Command(name)
