"""Most of a pattern's time goes to tracing what it matched and its replacement. A rehearsal records them instead."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from unittest import mock

import torch
from torch._inductor import pattern_matcher
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_leaves

from .recording import Recorder, static_mode


def is_rehearsed(argument: Any) -> bool:
    is_plain = all(isinstance(each, (int, float, torch.dtype)) for each in tree_leaves(argument))
    return is_plain or getattr(argument, "fake_mode", None) is static_mode()


def ones_like(fake: Any) -> Any:
    room = torch.ones(fake.untyped_storage().nbytes() // fake.itemsize, dtype=fake.dtype)
    return room.as_strided(fake.shape, fake.stride(), fake.storage_offset()).detach()


def recorded(function: Callable[..., Any], table: Any, fakes: Sequence[Any]) -> Any:
    recorder = Recorder(table, ())
    with unset_fake_temporarily():
        arguments = [ones_like(each) if torch.is_tensor(each) else each for each in fakes]
        for place, argument in enumerate(arguments):
            recorder.note(recorder.graph.placeholder(f"arg{place}"), argument if torch.is_tensor(argument) else None)
        with recorder:
            returned = function(*arguments)
        return recorder.finished(returned)


def quick_make_fx(function: Callable[..., Any], table: Any = None, **options: Any) -> Callable[..., Any]:
    def trace(*fakes: Any) -> Any:
        # Whether a failure is the pattern's own is for the real tracing to say.
        with contextlib.suppress(Exception):
            if table and all(map(is_rehearsed, fakes)):
                return recorded(function, table, fakes)
        return make_fx(function, table, **options)(*fakes)

    return trace


@contextlib.contextmanager
def quick_patterns() -> Iterator[None]:
    with contextlib.ExitStack() as patches:
        patches.enter_context(mock.patch.object(pattern_matcher, "make_fx", quick_make_fx))
        # What is recorded must not be taken from the cache by the real run that confirms a finding.
        if cache := getattr(pattern_matcher, "_SpecificPatternCache", None):
            lookup = cache.lookup
            patches.enter_context(
                mock.patch.object(cache, "lookup", lambda self, args, *rest: lookup(self, [*args, "rehearsed"], *rest))
            )
        yield
