"""What a thread is doing with tensors: whether it keeps a tape, and who sees its operations."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

from .. import _reasons as reasons
from .._errors import Unsupported
from ..ops.tensor.op import Op


class Recorder:
    """Takes over from eager execution. Whatever it cannot follow raises `Unsupported`."""

    tape: Any = None  # its `autograd.tape.Tape`, if it can follow gradients
    gradients: Any = None  # or else what reads, sets and clears each `grad` in the tape's place

    def apply(self, op: Op, inputs: tuple[Any, ...], attrs: dict[str, Any]) -> Any:
        raise NotImplementedError

    def read(self, tensor: Any, how: str) -> Any:
        """Stand in for a read of a tensor's data. `how` names the method, such as "item"."""
        raise Unsupported(reasons.ARRAY_BRANCH if how == "__bool__" else reasons.TENSOR_CONTENTS)

    def refuse(self, reason: reasons.Reason) -> None:
        """Hear of an effect that is no operation. Returning lets it happen."""
        raise Unsupported(reason)

    def note_later(self, function: Callable[..., None], *args: Any) -> None:
        """Have sot's own bookkeeping done at this point of every run, and not now."""
        self.refuse(reasons.NOT_CAPTURED.of(f"it calls {function.__name__}"))

    def before_write(self, tensor: Any) -> None:
        """Hear that a write to this tensor is an error if it is a leaf that needs a gradient."""

    def setting(self, owner: object, name: str) -> Any:
        """Read an attribute of one of sot's own permanent objects."""
        return getattr(owner, name)


class _State(threading.local):
    recorder: Recorder | None = None
    grad_enabled = True
    is_in_backward = False
    packers: tuple[Any, ...] = ()  # the `saved_tensors_hooks` that have been entered
    is_packing = False  # whether there are any, which a guard can ask without keeping them alive


state = _State()


def refuse_recording(what: str, reason: reasons.Reason = reasons.NOT_CAPTURED) -> None:
    """Call this before any effect that does not pass through `apply`."""
    if state.recorder is not None:
        state.recorder.refuse(reason.of(what))


def setting(owner: object, name: str) -> Any:
    """Read process-wide state so that compiled code notices when it changes."""
    return getattr(owner, name) if state.recorder is None else state.recorder.setting(owner, name)


@contextlib.contextmanager
def switched_to(recorder: Recorder | None, grad_enabled: bool) -> Iterator[None]:
    before = state.recorder, state.grad_enabled
    state.recorder, state.grad_enabled = recorder, grad_enabled
    try:
        yield
    finally:
        state.recorder, state.grad_enabled = before
