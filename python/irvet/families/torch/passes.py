"""What the adapter knows of one pass."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ...repro.excerpt import Excerpt, excerpt
from ...targets.adapter import PassSpec
from .drawing.draft import Aim
from .drawing.mentions import operators_in
from .drawing.screening import Screen
from .forms import Dialect, Form
from .graphs import duplicate
from .snippets import Snippet, rewritten


class TorchPass:
    # An expression over `program` and `inputs` for what users get without asking for this pass, if that includes it.
    usual: Snippet | None = None
    # For a pass that replaces single calls.
    screen: Screen | None = None

    def __init__(self, spec: PassSpec, dialect: Dialect | None, read_aim: Callable[[], Aim]) -> None:
        self.spec = spec
        self.dialect = dialect
        self.read_aim = read_aim
        spec.own_share = spec.own_share or 1

    @functools.cached_property
    def aim(self) -> Aim:
        aim = self.read_aim()
        aim.named = aim.named or ([] if aim.is_one_call else operators_in(self.spec.name))
        return aim

    def run(self, form: Form, rehearses: bool) -> Form:
        """Leaves the form as it was."""
        raise NotImplementedError

    def script(self) -> tuple[Excerpt, str]:
        """An expression that runs the pass on `gm`, and what it needs."""
        raise NotImplementedError

    def stock_result(self, given: Form) -> Form | None:
        """What the usual call makes of it, if that is quick to tell and has more to it than this pass."""
        return None


class GraphPass(TorchPass):
    def __init__(self, spec: PassSpec, dialect: Dialect, read_aim: Callable[[], Aim], call: Snippet) -> None:
        super().__init__(spec, dialect, read_aim)
        self.call = call

    def run(self, form: Form, rehearses: bool) -> Form:
        return form.holding(self.call.transform(duplicate(form.subject)))

    def script(self) -> tuple[Excerpt, str]:
        return self.call.source() + excerpt(rewritten.__module__, "rewritten"), self.call.transform_code()


def aim_with(read: Callable[[], Aim], **fields: Any) -> Callable[[], Aim]:
    def changed() -> Aim:
        aim = read()
        vars(aim).update(fields)
        return aim

    return changed
