"""The pytest plugin. Turn it on with `pytest_plugins = ["sot.testing.plugin"]` or with `-p`."""

from __future__ import annotations

from collections.abc import Iterator

import pytest

from .modes import MODES, in_mode, modes_of


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--sot-mode",
        choices=(*MODES, "both"),
        default="both",
        help="the modes of to_static in which to run tests (default: both)",
    )


@pytest.fixture
def sot_mode(request: pytest.FixtureRequest) -> Iterator[str]:
    """Runs the test once in each mode of `to_static`, and gives "ast" or "sot"."""
    mode = getattr(request, "param", None) or getattr(request.instance, "sot_mode", None)
    if mode is None:
        pytest.fail("sot_mode must be an argument of a pytest test, or of one of its fixtures")
    with in_mode(mode):
        yield mode


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "sot_mode" in metafunc.fixturenames:
        metafunc.parametrize("sot_mode", modes_of(metafunc.function, metafunc.cls), indirect=True)


def _mode_of(item: pytest.Item) -> object:
    parameters = getattr(getattr(item, "callspec", None), "params", {})
    return parameters.get("sot_mode") or getattr(getattr(item, "obj", None), "sot_mode", None)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    wanted = config.getoption("--sot-mode")
    unwanted = [mode for mode in MODES if wanted not in (mode, "both")]
    if dropped := [item for item in items if _mode_of(item) in unwanted]:
        items[:] = [item for item in items if _mode_of(item) not in unwanted]
        config.hook.pytest_deselected(items=dropped)
