"""What another machine must install to run a target as this one does: lines of a requirements file."""

from __future__ import annotations

import ast
import functools
import gzip
import hashlib
import importlib.metadata
import importlib.util
import io
import json
import os
import subprocess
import sys
import tarfile
from dataclasses import dataclass, field
from importlib.metadata import Distribution
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

from ..base.origins import files_of_command
from ..families import families
from .releases import packages_of

# In the project, for an irvet that exists only on this machine.
COPIES = ".irvet"
SITE_FOLDERS = {"site-packages", "dist-packages"}


@dataclass
class Requirements:
    lines: list[str] = field(default_factory=list)
    # To write, by their paths in the project.
    copies: dict[str, bytes] = field(default_factory=dict)
    # Packages that another machine has no way to get.
    unreachable: list[str] = field(default_factory=list)


def name_of(package: Distribution) -> str:
    return str(package.metadata["Name"]).lower().replace("_", "-")


def origin_of(package: Distribution) -> dict[str, Any]:
    """Empty for one from an index. pip leaves passwords out of it."""
    origin: dict[str, Any] = json.loads(package.read_text("direct_url.json") or "{}")
    return origin


def local_path_of(package: Distribution) -> Path | None:
    url = urlparse(origin_of(package).get("url", ""))
    return Path(url2pathname(url.path)).resolve() if url.scheme == "file" else None


@functools.cache
def installed_packages() -> dict[str, Distribution]:
    """The first of each name, which is the one that is imported."""
    return {name_of(package): package for package in reversed(list(importlib.metadata.distributions()))}


def owners_of(files: set[str]) -> set[str]:
    """The packages that hold these files, or whose editable checkouts do."""
    paths = {Path(file).resolve() for file in files}
    names = {path.name for path in paths}
    sources = {folder for path in paths if SITE_FOLDERS.isdisjoint(path.parts) for folder in path.parents}
    return {
        name
        for name, package in installed_packages().items()
        if local_path_of(package) in sources
        or any(file.name in names and Path(file.locate()).resolve() in paths for file in package.files or [])
    }


def imports_of(file: Path) -> set[str]:
    """From its text, since a pass may import a package only when it runs."""
    nodes = list(ast.walk(ast.parse(file.read_bytes())))
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [str(node.module) for node in nodes if isinstance(node, ast.ImportFrom) and node.level == 0]
    specs = (importlib.util.find_spec(module.partition(".")[0]) for module in modules if module != "__main__")
    return {spec.origin for spec in specs if spec and spec.origin and spec.has_location}


def packages_used(target: str, family: str, project: Path) -> set[str]:
    files = set(files_of_command(target)) if target.startswith("cmd:") else set()
    loaded = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    for file in {Path(file) for file in [*files, *loaded] if isinstance(file, str) and os.path.isfile(file)}:
        if file.suffix == ".py" and project in file.resolve().parents and SITE_FOLDERS.isdisjoint(file.parts):
            files |= {str(file), *imports_of(file)}
    of_family = [module.PACKAGES.split() for module in families() if module.__name__.endswith("." + family)]
    named = {name for names in [packages_of(target), *of_family] for name in names}
    return (named & installed_packages().keys()) | owners_of(files)


def archive_of(checkout: Path) -> bytes | None:
    """Its tracked files as they are now. Equal files give equal bytes."""
    listed = subprocess.run(["git", "ls-files", "-z"], cwd=checkout, capture_output=True, check=False).stdout
    names = [name for name in os.fsdecode(listed).split("\0") if (checkout / name).is_file()]
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name in names:
            data = (checkout / name).read_bytes()
            entry = tarfile.TarInfo(f"source/{name}")
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return gzip.compress(file.getvalue(), mtime=0) if names else None


def copy_of(package: Distribution, path: Path) -> tuple[str, bytes] | None:
    if path.is_file():
        return path.name, path.read_bytes()
    data = archive_of(path) if path.is_dir() else None
    # pip keeps what it has built by the archive's name.
    return None if data is None else (f"irvet-{package.version}.{hashlib.sha256(data).hexdigest()[:8]}.tar.gz", data)


def add_requirement(package: Distribution, project: Path, requirements: Requirements) -> None:
    name, origin, path = name_of(package), origin_of(package), local_path_of(package)
    if not origin:
        requirements.lines.append(f"{name}=={package.version}")
    elif path is None:
        vcs = origin.get("vcs_info")
        url = f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}" if vcs else origin["url"]
        folder = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
        requirements.lines.append(f"{name} @ {url}{folder}")
    elif path.is_dir() and project in (path, *path.parents):
        requirements.lines.append("-e ." if path == project else f"-e {json.dumps(f'./{path.relative_to(project)}')}")
    # Another package may be private, and so is not put in a repository unasked.
    elif name == "irvet" and (copy := copy_of(package, path)):
        requirements.copies[f"{COPIES}/{copy[0]}"] = copy[1]
        requirements.lines.append(f"./{COPIES}/{copy[0]}")
    else:
        requirements.unreachable.append(name)


def requirements_of(names: set[str], project: Path) -> Requirements:
    requirements = Requirements(unreachable=sorted(names - installed_packages().keys()))
    for name in sorted(names & installed_packages().keys()):
        add_requirement(installed_packages()[name], project, requirements)
    return requirements
