"""Names that programs import and that cannot work here. Each raises an error when it is called."""

from __future__ import annotations

from typing import Any

NEEDS_GPU = "needs a GPU or another accelerator, and sot runs on the CPU alone"


class UnavailableError(NotImplementedError, ValueError):
    """Paddle's build for CPUs raises the second."""


def unavailable(name: str, reason: str) -> Any:
    """A class, so that it also serves as a base class, an annotation and in `isinstance`."""

    def refuse(cls: type, *args: Any, **kwargs: Any) -> None:
        raise UnavailableError(f"{name} {reason}")

    return type(name.rpartition(".")[2], (), {"__new__": refuse, "__module__": "sot"})


def needing_gpu(names: str) -> dict[str, Any]:
    return {name: unavailable(name, NEEDS_GPU) for name in names.split()}
