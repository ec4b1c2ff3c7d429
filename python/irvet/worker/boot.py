"""Starts the worker in an interpreter that need not have irvet.

irvet runs this text with `python -c`, and hands over the package's sources in an open file: each path and each
text, ended by a zero byte. They are imported under a name of their own, so a user's pass may import another irvet.
"""

from __future__ import annotations

import sys

# A folder that happens to be the current one must not hide the target, or the standard library.
if __name__ == "__main__" and sys.path[0] == "":
    del sys.path[0]

import importlib
from importlib.machinery import ModuleSpec
from types import ModuleType

PACKAGE = "_irvet"
CONTROL_FD = 3
SOURCES_FD = 4


class SourceImporter:
    def __init__(self, files: dict[str, str]) -> None:
        # The real package's first file loads the compiled bindings, which the worker does without.
        self.files = {**files, "irvet/__init__.py": ""}

    def path_of(self, name: str) -> str | None:
        package, *parts = name.split(".")
        stem = "/".join(["irvet", *parts])
        paths = [stem + "/__init__.py", stem + ".py"] if package == PACKAGE else []
        return next((path for path in paths if path in self.files), None)

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        found = self.path_of(name)
        if found is None:
            return None
        return ModuleSpec(name, self, origin=found, is_package=found.endswith("/__init__.py"))  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = str(self.path_of(module.__name__))
        exec(compile(self.files[path], path, "exec", dont_inherit=True), vars(module))

    def get_source(self, name: str) -> str:
        return self.files[str(self.path_of(name))]


def main() -> None:
    with open(SOURCES_FD, encoding="utf-8") as sources:
        sources.seek(0)
        fields = sources.read().split("\0")
    sys.meta_path.insert(0, SourceImporter(dict(zip(fields[0::2], fields[1::2]))))
    # A user's file may parse its own arguments as it is imported.
    target = sys.argv.pop()
    importlib.import_module(PACKAGE + ".worker.imports").announce_imports()
    server = importlib.import_module(PACKAGE + ".worker.server")
    if target.startswith("origins:"):
        server.serve(target, CONTROL_FD, importlib.import_module(PACKAGE + ".base.origins").OriginService)
    server.serve(target, CONTROL_FD)


if __name__ == "__main__":
    main()
