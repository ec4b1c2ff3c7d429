"""Which releases of a target's packages are installed, and whether irvet supports them."""

from __future__ import annotations

import importlib.metadata
import re

from ..families import families, target_path
from ..repro.excerpt import source_of


def installed(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


def packages_of(target: str) -> list[str]:
    """From the text of its file, which may be what cannot be imported."""
    path = target_path(target)
    listed = re.search(r'^PACKAGES = "(.*)"', source_of(path), re.MULTILINE) if path else None
    return [word.partition("==")[0] for word in listed[1].split()] if listed else []


def numbers_in(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)]


def too_old(target: str) -> str | None:
    """What to say if one of its packages is. This only explains a failure, since a build may call itself anything."""
    oldest = {package: release for family in families() for package, release in family.OLDEST.items()}
    for package in packages_of(target):
        found, needed = installed(package), oldest.get(package)
        if found and needed and numbers_in(found) < numbers_in(needed):
            return f"{package} {found} is too old for {target}; run `pip install '{package}>={needed}'`"
    return None


def releases_of(target: str) -> dict[str, str | None]:
    return {package: installed(package) for package in packages_of(target)}
