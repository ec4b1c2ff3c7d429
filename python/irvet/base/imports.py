"""Makes a Python process import a project's code from the base's checkout, however the new code is installed.

irvet puts this file on the base's PYTHONPATH as `sitecustomize`, so it stands alone, and a command's interpreter runs
it too. What the base has no copy of may come from a released package, and from nowhere else.
"""

from __future__ import annotations

import functools
import os
import re
import shutil
import sys
import sysconfig
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

HEAD = Path(os.environ.get("IRVET_HEAD") or os.devnull)
BASE = Path(os.environ.get("IRVET_BASE") or os.devnull)
OURS = ("irvet", "_irvet", "sitecustomize", "usercustomize")
PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
SOURCE_FOLDERS = ("", "src", "python", "lib")
SYSTEM_PROGRAMS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin")
INTERPRETER = re.compile(r"(python|pypy|sh|bash|dash|zsh|node|perl|ruby|env)[\d.]*")


class NewCode(ImportError):
    """The base would run code that the change may have touched."""


def checkout_of(path: Path) -> Path | None:
    """One may lie within the other."""
    return next((folder for folder in (path, *path.parents) if folder in (HEAD, BASE)), None)


@functools.cache
def source_folders(checkout: Path) -> list[str]:
    projects = [checkout, *(file.parent for name in PROJECT_FILES for file in sorted(checkout.glob(f"*/{name}")))]
    return [str(project / name) for project in projects if checkout_of(project) == checkout for name in SOURCE_FOLDERS]


def source_in(checkout: Path, name: str) -> ModuleSpec | None:
    spec = PathFinder.find_spec(name, source_folders(checkout))
    return spec if spec and spec.origin else None


@functools.cache
def installed_from_head(site: Path) -> set[str]:
    """What pip has put in this folder from the new checkout."""
    records = [url.with_name("RECORD") for url in site.glob("*/direct_url.json") if HEAD.as_uri() in url.read_text()]
    return {
        re.split("[/,]", line)[0] for record in records if record.exists() for line in record.read_text().split("\n")
    }


def is_released(name: str, file: Path) -> bool:
    package = name.partition(".")[0]
    site = next((folder for folder in file.parents if folder.name in ("site-packages", "dist-packages")), None)
    if package in OURS or site is None:
        return package in OURS or Path(sysconfig.get_path("stdlib")).resolve() in file.parents
    return file.relative_to(site).parts[0] not in installed_from_head(site) and not has_source(package)


@functools.cache
def has_source(package: str) -> bool:
    return any(source_in(checkout, package) for checkout in (HEAD, BASE))


def is_system_program(path: str) -> bool:
    return os.path.dirname(path) in SYSTEM_PROGRAMS or INTERPRETER.fullmatch(os.path.basename(path)) is not None


class BaseFinder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None:
            return source_in(BASE, name) if path is None else None
        file = Path(str(spec.origin)).resolve()
        if not spec.has_location or checkout_of(file) == BASE or is_released(name, file):
            return spec
        own = source_in(BASE, name) if path is None else None
        if checkout_of(file) == HEAD:
            folder = file.parent.parent if spec.submodule_search_locations else file.parent
            own = PathFinder.find_spec(name, [str(BASE / folder.relative_to(HEAD))]) or own
        if own is None:
            raise NewCode(f"the base has no copy of its own of {file}")
        return own


def refuse_new_programs(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "subprocess.Popen":
        return
    program = shutil.which(os.fsdecode(arguments[0]))
    if program and not is_system_program(program) and checkout_of(Path(program).resolve()) != BASE:
        raise NewCode(f"the base has no copy of its own of {program}")


if __name__ == "sitecustomize" and BASE.is_dir():
    # The finder must not import anything while it looks for a module.
    sysconfig.get_path("stdlib")
    HEAD.as_uri()
    source_folders(HEAD)
    sys.meta_path.insert(0, BaseFinder())
    sys.addaudithook(refuse_new_programs)
