"""The fixture `irvet_test`: `def test_fuse(irvet_test): irvet_test(fuse)`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pytest

from . import api


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("irvet")
    group.addoption("--irvet-seed", type=int, help="the seed of every irvet test. Default: the test's own, else 1")
    group.addoption("--irvet-cases", type=int, help="how many cases each irvet test runs")
    group.addoption("--irvet-time", type=float, help="how many seconds each irvet test runs")


@pytest.fixture
def irvet_test(pytestconfig: pytest.Config) -> Callable[..., api.Result]:
    """As `irvet.test`, on a fixed seed. The test fails, with the report, unless `irvet test` would exit 0."""

    def run(passes: Any, *models: Any, **options: Any) -> api.Result:
        __tracebackhide__ = True
        given = {name: pytestconfig.getoption(f"irvet_{name}") for name in ("seed", "cases", "time")}
        if given["cases"] is not None or given["time"] is not None:
            options.update(cases=given["cases"], time=given["time"])
        options["seed"] = options.get("seed", 1) if given["seed"] is None else given["seed"]
        result = api.test(passes, *models, **options)
        if not result:
            pytest.fail(result.report, pytrace=False)
        return result

    return run
