"""Cuts a function out of a module's source, with what it needs from any module of irvet's and nothing else."""

from __future__ import annotations

import ast
import importlib.util
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Excerpt:
    imports: list[str]
    definitions: list[str]

    def __add__(self, other: Excerpt) -> Excerpt:
        return Excerpt(self.imports + other.imports, list(dict.fromkeys(self.definitions + other.definitions)))


def bound_names(statement: ast.stmt) -> set[str]:
    if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
        return {statement.name}
    if isinstance(statement, ast.Assign):
        return {target.id for target in statement.targets if isinstance(target, ast.Name)}
    if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name):
        return {statement.target.id}
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
    return set()


def source_of(module_name: str) -> str:
    """Without importing the module, which may need packages that are not there."""
    spec = importlib.util.find_spec(module_name)
    assert spec is not None
    # pytest loads the modules of a plugin's package itself, and keeps no source.
    if spec.has_location:
        return Path(str(spec.origin)).read_text(encoding="utf-8")
    return str(spec.loader.get_source(module_name))  # type: ignore[union-attr]


def excerpt(module_name: str, *roots: str) -> Excerpt:
    source = source_of(module_name)
    statements = ast.parse(source).body
    wanted: set[str] = set()
    more = set(roots)
    kept: list[ast.stmt] = []
    while more:
        wanted |= more
        kept = [statement for statement in statements if bound_names(statement) & wanted]
        more = {node.id for statement in kept for node in ast.walk(statement) if isinstance(node, ast.Name)} - wanted

    result = Excerpt([], [])
    for statement in kept:
        if isinstance(statement, ast.ImportFrom) and statement.level:
            relative = "." * statement.level + str(statement.module)
            other = importlib.util.resolve_name(relative, module_name.rpartition(".")[0])
            result += excerpt(other, *(bound_names(statement) & wanted))
        elif isinstance(statement, ast.ImportFrom):
            names = [alias for alias in statement.names if (alias.asname or alias.name) in wanted]
            result.imports.append(ast.unparse(ast.ImportFrom(statement.module, names, 0)))
        else:
            part = result.imports if isinstance(statement, ast.Import) else result.definitions
            # A definition's own segment leaves its decorators out.
            first = min([statement.lineno, *(node.lineno for node in getattr(statement, "decorator_list", []))])
            part.append("\n".join(source.splitlines()[first - 1 : statement.end_lineno]))
    return result
