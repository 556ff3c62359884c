"""Runs operations on placeholders, whose data are the arrays of a graph."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..._cfast.tensors.tape import Node
from ..._cfast.tensors.tensors import TensorBase
from ..._errors import Unsupported
from ...graph.arrays import Array
from ...graph.symbolic import Shape, SymInt
from ...guards.sources import Source
from ...ops.operands import Operand, Weak
from ...ops.tensor import bits, views, writes
from ...ops.tensor.layout import contiguous, lies_in
from ...ops.tensor.op import Op
from .. import dispatch
from ..autograd import history
from ..core import Tensor
from ..state import Recorder, state
from .plans import Reader
from .symbols import Dim, Real, Scalar, replaced

UNREAD: Any = object()


class _Journalled:
    """Every change to it can be undone."""

    _recording: Recording

    def _begin(self, recording: Recording, **fields: Any) -> None:
        for name, value in (*fields.items(), ("_recording", recording)):
            object.__setattr__(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        self._recording.before_change(self, name)
        object.__setattr__(self, name, value)


class TracedStorage(_Journalled):
    """If it has a `source`, its `version` counts from the one that the real storage starts with.

    A `loose` tensor will be in C order when Python sees it, but need not be before. Its
    `loose_views` must then be taken again.
    """

    version: int
    is_written: bool
    source: Source | None
    loose: Traced | None
    loose_views: tuple[tuple[Traced, Op, Traced, dict[str, Any]], ...]

    def __init__(self, recording: Recording, source: Source | None = None) -> None:
        self._begin(
            recording, source=source, version=0, is_written=False, loose=None, loose_views=()
        )

    def was_written(self) -> None:
        self.is_written = True


class Traced(_Journalled, Tensor):
    """A placeholder. `_source` is where the real tensor is found, if it is an input."""

    _source: Source | None

    def __init__(self, recording: Recording, array: Array, storage: TracedStorage) -> None:
        self._begin(recording, _array=array, _storage=storage, _stop_gradient=True, _source=None)

    @property
    def _dims(self) -> tuple[Any, ...]:
        return tuple(map(self._recording.number, self._array.shape))

    @property
    def inplace_version(self) -> Any:
        storage: Any = self._storage
        if storage.source is None:
            return storage.version
        guards = self._recording.guards
        start = guards.symbol(guards.unboxed(guards.attribute(storage.source, "version")))
        return self._recording.number(start + storage.version)


class Boundary(Node):
    """The history of an input, which lies outside the graph.

    `found` is the `grad` of the real node as the call begins, once that has been read.
    """

    __slots__ = ("found", "source", "tensor")

    def __init__(self, tensor: Traced, source: Source) -> None:
        super().__init__(())
        self.tensor, self.source, self.found = tensor, source, UNREAD

    @property
    def is_known(self) -> bool:
        return self.found is not UNREAD or self.grad is not None

    @property
    def is_changed(self) -> bool:
        return self.is_known and self.grad is not self.found


def _has_history(tensor: Any) -> bool:
    return history.edge(tensor) is not None


def _has_settled_history(view: Any) -> bool | None:
    """None if its history must be made again, which belongs in the middle of the graph's own."""
    return None if history.awaits_nodes(view) else _has_history(view)


def _is_tracked_view(tensor: Any) -> bool:
    return tensor._view is not None and _has_history(tensor._view.base)


def _only_adds_or_drops_axes(array: Array, shape: Shape) -> bool:
    return [dim for dim in array.shape if dim != 1] == [dim for dim in shape if dim != 1]


class Recording(Recorder):
    def __init__(
        self, reader: Reader, before_change: Callable[[Any, str], None] = lambda *_: None
    ) -> None:
        self.reader, self.graph, self.guards = reader, reader.graph, reader.guards
        self.before_change = before_change
        self.inputs: dict[int, Traced] = {}  # by the id of the real tensor
        self.boundaries: list[Boundary] = []
        self.hooks: tuple[tuple[Traced, Any], ...] = ()  # see `TracedTape.register_hook`
        self.switches: tuple[tuple[Source, bool], ...] = ()  # the changes of their `stop_gradient`

    def number(self, value: Any) -> Any:
        """What tensor functions are given for an int of the graph's, or for a float's source."""
        if isinstance(value, Source):
            return Scalar(value)
        return Dim(value, self.guards) if isinstance(value, SymInt) else value

    def wrap(self, array: Array, storage: Any = None) -> Traced:
        return Traced(self, array, storage or TracedStorage(self))

    def lift(self, source: Source) -> Traced:
        """The placeholder for a real tensor, whose class the caller has checked."""
        guards, reader, real = self.guards, self.reader, source.value
        if (known := self.inputs.get(id(real))) is not None:
            assert known._source is not None
            guards.same(known._source, source)
            return known
        storage = TracedStorage(self, reader.field(source, "_storage"))
        tensor = self.wrap(reader.data_of(source), storage)
        if guards.same(reader.field(source, "_view"), guards.constant(None)):
            has_history = not guards.pin(reader.field(source, "_stop_gradient"))
        elif (has_history := guards.pin(guards.call(_has_settled_history, source))) is None:
            raise Unsupported("a view is used for the first time since its base was written")
        self.boundaries.append(node := Boundary(tensor, source))
        tensor._begin(self, _source=source, _node=node, _stop_gradient=not has_history)
        for other in self.inputs.values():
            if other._storage.version:
                self._keep_apart(other, tensor)
        self.inputs[id(real)] = tensor
        return tensor

    def _keep_apart(self, written: Any, other: Any) -> None:
        if other is not written and self.guards.same(
            written._storage.source, other._storage.source
        ):
            raise Unsupported("a tensor is written in place, and another view of it is used too")

    def apply(self, op: Op, inputs: tuple[Any, ...], attrs: dict[str, Any]) -> Any:
        inputs = tuple(self.adopt(x) if isinstance(x, TensorBase) else x for x in inputs)
        attrs = replaced(attrs, lambda x: float(x) if type(x) is Real else x)
        if op.is_effect:
            self.settle(inputs[0])
            self._check_change(op, inputs, attrs)
        elif op.rules and state.grad_enabled and self._is_packing_for(inputs):
            raise Unsupported("saved_tensors_hooks must see each tensor that is saved")
        return dispatch.perform(self, op, inputs, attrs)

    def _is_packing_for(self, inputs: tuple[Any, ...]) -> bool:
        is_tracked = any(isinstance(x, Traced) and _has_history(x) for x in inputs)
        return is_tracked and self.setting(state, "is_packing")

    def adopt(self, tensor: Any) -> Traced:
        """Only one of sot's own permanent tensors reaches an operation without being lifted."""
        if isinstance(tensor, Traced):
            return tensor
        if not vars(tensor).get("_is_permanent"):
            raise Unsupported("a tensor is used that is no input of the graph")
        return self.lift(self.guards.constant(tensor))

    def _check_change(self, op: Op, inputs: tuple[Any, ...], attrs: dict[str, Any]) -> None:
        """Refuse the changes to an input that would take knowing its history."""
        target, guards = inputs[0], self.guards
        base = target._view.base if target._view else target
        if op is writes.set_stop_gradient:
            if target._source and attrs["stop"] != target._stop_gradient:
                if type(target._node) is not Boundary:
                    raise Unsupported("`stop_gradient` is changed on an input that was written")
                self.before_change(self, "switches")
                self.switches += ((target._source, attrs["stop"]),)
        elif op is writes.become and base._source:
            raise Unsupported("a tensor from outside is reshaped in place")
        elif op is writes.assign and target._storage.source:
            for written in [x for x in self.inputs.values() if x._storage is target._storage]:
                for other in self.inputs.values():
                    self._keep_apart(written, other)
            if not (state.grad_enabled and base._source):
                return
            if any(source is base._source for source, _ in self.switches):
                raise Unsupported("an input is written after its `stop_gradient` has changed")
            is_leaf = guards.pin(guards.call(history.is_trainable_leaf, base._source))
            is_view = not guards.same(
                self.reader.field(base._source, "_view"), guards.constant(None)
            )
            tracked = [x for x in (base, inputs[1]) if isinstance(x, Traced) and _has_history(x)]
            if is_leaf or (
                is_view and (tracked or guards.pin(guards.call(_is_tracked_view, base._source)))
            ):
                raise Unsupported("a leaf or a view from outside is written, and needs a gradient")

    def settle(self, tensor: Traced) -> None:
        """Put its data in C order, as eager code has it."""
        storage: Any = tensor._storage
        if storage.loose is not None:
            storage.loose._array = contiguous(self.graph, storage.loose._array)
            for view, op, viewed, attrs in storage.loose_views:
                (view._array,) = op.lower(self.graph, [viewed._array], attrs)
            storage.loose, storage.loose_views = None, ()

    def operand(self, value: Any) -> Operand:
        if isinstance(value, Traced):
            return value._array  # type: ignore[no-any-return]
        if isinstance(value, Dim):
            return Weak(int, value.value)
        if isinstance(value, Scalar):
            return Weak(type(value.hint), value.source)
        if type(value) not in (bool, int, float, complex):
            raise TypeError(f"a Tensor or a Python number is needed, not {type(value).__name__}")
        return Weak(type(value), value)

    def execute(self, op: Op, inputs: tuple[Any, ...], attrs: dict[str, Any]) -> tuple[Any, ...]:
        attrs = replaced(attrs, lambda x: x.value if isinstance(x, Dim) else x)
        if op is bits.join_bytes or (
            op is views.reshape and not _only_adds_or_drops_axes(inputs[0]._array, attrs["shape"])
        ):
            self.settle(inputs[0])  # whether it is a view depends on the layout
        outputs = []
        for array in op.lower(self.graph, list(map(self.operand, inputs)), attrs):
            is_view = op.is_view and array.buffer is inputs[0]._array.buffer
            outputs.append(output := self.wrap(array, inputs[0]._storage if is_view else None))
            storage: Any = output._storage
            if not (is_view or lies_in(self.graph, array)):
                storage._begin(self, loose=output)
            elif storage.loose is not None:
                storage.loose_views += ((output, op, inputs[0], attrs),)
        return tuple(outputs)

    def setting(self, owner: object, name: str) -> Any:
        return self.guards.pin(self.guards.attribute(self.guards.constant(owner), name))
