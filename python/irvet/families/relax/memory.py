"""Which lifted values are one tensor, so that a write in place shows to all who read it later."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .lift_ops import require


class Memory:
    def __init__(self, emit: Callable[..., str]) -> None:
        self.emit = emit
        # Tensors that this block has made, and that nothing holds but the names here.
        self.own: set[str] = set()
        # For another name of a tensor, its first.
        self.origins: dict[str, str] = {}
        self.overwritten: dict[str, str] = {}
        self.fields: dict[str, list[str]] = {}

    def allocated(self, name: str, is_new: bool) -> str:
        """An operator that changes nothing still makes a copy."""
        name = name if is_new else self.emit("Identity", name)
        self.own.add(name)
        return name

    def lose_track(self) -> None:
        """A call or a branch may give back what it can reach."""
        self.own.clear()

    def origin(self, name: str) -> str:
        return self.origins.get(name, name)

    def alias(self, name: str, source: str) -> str:
        self.origins[name] = self.origin(source)
        return name

    def overwrite(self, name: str, contents: str) -> None:
        require(self.origin(name) in self.own, "a write to a tensor that others may hold")
        self.overwritten[self.origin(name)] = self.allocated(contents, is_new=False)

    def tuple_of(self, fields: Sequence[str]) -> str:
        whole = self.emit("tuple", *fields)
        self.fields[whole] = list(fields)
        return whole

    def field_of(self, whole: str, index: int) -> str:
        field, fields = self.emit("project", whole, index=index), self.fields.get(self.origin(whole))
        return self.alias(field, fields[index]) if fields else field

    def current(self, name: str) -> str:
        while self.origin(name) in self.overwritten:
            name = self.overwritten[self.origin(name)]
        fields = self.fields.get(self.origin(name), []) if self.overwritten else []
        return name if (now := list(map(self.current, fields))) == fields else self.tuple_of(now)
