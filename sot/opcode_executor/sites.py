"""The cache of each code object: where translated code can start, and where Python can resume.

None of it refers to the code object or to any object of the user's, so it dies with the code.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import weakref
from types import CodeType
from typing import Any

from .. import _events
from .._cfast import dispatch
from .._cfast.entry import Entry
from .._errors import GraphBreakError, RunPlain, Unsupported, WillRaise
from ..compiler.lowering import compile_entry
from ..guards.history import History, Retrace
from .code.assembler import assemble
from .code.decoder import Decoded
from .code.flow import Flow
from .code.origin import is_installed, is_library
from .loops import PythonLoop
from .tracer import Tracer

MAX_ENTRIES = 16
_WARM_UP_CALLS = 16
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_ARITHMETIC = {"+", "-", "*", "/", "**", "@", "+=", "-=", "*=", "/="}


class Resumption(dispatch.Resume):
    def __init__(self, cache: CodeCache, position: int, stops: set[int], awaits: bool) -> None:
        self.cache, self.position, self.stop_positions = cache, position, sorted(stops)
        self.awaits_callee = awaits
        self.loop: range | None = None  # the loop that it runs past, if that is its purpose

    def assemble(self, code: CodeType) -> None:
        flow, stops = self.cache.flow, self.stop_positions
        self.stops = tuple(map(self.cache.site, stops))
        self.code = assemble(code, flow, self.position, stops, self.awaits_callee)


class CodeSite(dispatch.Site):
    def __init__(self, cache: CodeCache, position: int) -> None:
        self.cache, self.position, self.strict = cache, position, cache.strict
        self.history = History()

    def clear(self) -> None:
        super().clear()
        self.history = History()

    def forgive(self) -> None:
        for site in self.cache.sites():
            dispatch.Site.forgive(site)

    def root_names(self, count: int) -> list[str]:
        slots = self.cache.decoded.slot_names
        return [self.cache.name, *slots, *(f"stack[{index}]" for index in range(count))]

    def resume_plainly(self) -> Resumption:
        return self.cache.run_plainly(self.position)

    def resume_past_loop(self, current: Resumption | None) -> Resumption:
        """Run the innermost loop plain or, if that was not enough, the one around it."""
        flow = self.cache.flow
        smallest = 0 if current is None else len(current.loop or range(2**31))
        loop = next((x for x in flow.loops if self.position in x and len(x) > smallest), None)
        self._record("fallbacks", "translating this part costs more time than it saves")
        if loop is None:
            return self.resume_plainly()
        resumption = Resumption(self.cache, self.position, flow.loop_exits(loop), False)
        resumption.loop = loop
        return resumption

    def translate(self, state: list[Any]) -> Entry | None:
        """Add an entry for this state. Without one, Python runs the rest of the frame."""
        try:
            return self._trace_until_settled(state)
        except Unsupported as refusal:
            reason = str(refusal)
        except (GraphBreakError, RecursionError):
            raise
        except Exception as error:
            _events.record_fault(error, self._where())
            reason = "sot had an internal error"
        finally:
            state.clear()
        self._record("fallbacks", reason)
        self.closed = True
        return None

    def _trace_until_settled(self, state: list[Any]) -> Entry:
        if len(self.entries) >= MAX_ENTRIES:
            raise Unsupported(f"it already has {MAX_ENTRIES} translations, which is the most")
        if state[0].__code__.co_flags & _SUSPENDS:
            raise Unsupported("it is a generator or a coroutine")
        self.history.traces += 1
        while True:
            with contextlib.suppress(Retrace):
                return self._trace(Tracer(self, state))

    def _trace(self, tracer: Tracer) -> Entry:
        try:
            last_exit, reason = tracer.trace(), tracer.stopped_by
            if reason is not None and not isinstance(reason, PythonLoop):
                # An error that nothing catches ends the call, and is the user's to see.
                ends_call = isinstance(reason, WillRaise) and not tracer.is_handled
                counter = "fallbacks" if isinstance(reason, RunPlain) else "graph_breaks"
                self._record(counter, str(reason), reason.where, tolerated=ends_call)
            entry, kernels, calls, *_ = compile_entry(
                tracer.graph, tracer.guards, last_exit, tracer.bytecodes
            )
        finally:
            tracer.guards.release()
        if operations := len(tracer.graph.nodes):
            summary = f"{operations} operations in {kernels} kernels and {calls} NumPy calls"
            self._record("translations", summary, tolerated=True)
        self.entries.append(entry)
        return entry

    def _where(self) -> tuple[str, int, str]:
        line = self.cache.decoded.line(self.position) if self.position else self.cache.first_line
        return self.cache.filename, line, self.cache.name

    def _record(
        self,
        counter: str,
        reason: str,
        where: tuple[str, int, str] | None = None,
        tolerated: bool = False,
    ) -> None:
        event = _events.Event(counter, reason, *(where or self._where()))
        _events.record(event)
        if self.strict and not tolerated:
            raise GraphBreakError(str(event)) from None


class CodeCache:
    def __init__(self, code: CodeType, strict: bool) -> None:
        self.strict, self.is_library = strict, is_library(code)
        self.name, self.filename = code.co_qualname, code.co_filename
        self.first_line = code.co_firstlineno
        self._code = weakref.ref(code, functools.partial(_forget, id(code), strict))
        self._sites: dict[int, CodeSite] = {}
        self._resumptions: dict[tuple[int, str], Resumption] = {}

    @functools.cached_property
    def decoded(self) -> Decoded:
        code = self._code()
        assert code is not None
        return Decoded(code)

    @functools.cached_property
    def flow(self) -> Flow:
        return Flow(self.decoded)

    def of_callee(self, code: CodeType) -> CodeCache:
        return root_site(code, self.strict).cache

    def site(self, position: int) -> CodeSite:
        if position not in self._sites:
            self._sites.setdefault(position, CodeSite(self, position))
        return self._sites[position]

    def sites(self) -> list[CodeSite]:
        return list(self._sites.values())

    def clear(self) -> None:
        for site in self.sites():
            site.clear()
        self._resumptions.clear()

    def _resumption(self, position: int, purpose: str, stops: set[int]) -> Resumption:
        if (position, purpose) not in self._resumptions:
            resumption = Resumption(self, position, stops - {position}, purpose == "await")
            resumption.calls_out = purpose == "one"
            self._resumptions[position, purpose] = resumption
        return self._resumptions[position, purpose]

    def run_one(self, position: int) -> Resumption:
        """Python runs the instruction here, and translated code goes on after it."""
        successors = self.flow.successors(self.decoded.unit(position))
        return self._resumption(
            position, "one", set(map(self.decoded.skip_loop_cleanup, successors))
        )

    def await_callee(self, position: int) -> Resumption:
        return self._resumption(position, "await", {self.decoded.unit(position).end})

    def run_plainly(self, position: int) -> Resumption:
        return self._resumption(position, "plain", set())


_root_sites: tuple[dict[int, CodeSite], dict[int, CodeSite]] = ({}, {})  # lenient, then strict


def _forget(key: int, strict: bool, _: object, sites: Any = _root_sites) -> None:
    sites[strict].pop(key, None)


def root_site(code: CodeType, strict: bool = False) -> CodeSite:
    if (site := _root_sites[strict].get(id(code))) is None:
        site = CodeCache(code, strict).site(0)
        site.warm_up = -1 if site.cache.is_library else _WARM_UP_CALLS
        site.promising = site.warm_up > 0 and _looks_numeric(code, site.cache)
        site = _root_sites[strict].setdefault(id(code), site)
    return site


def _looks_numeric(code: CodeType, cache: CodeCache) -> bool:
    """Whether the hook should translate it at first sight, given a hint of arrays."""
    mentions_numpy = not {"np", "numpy", "xp"}.isdisjoint(code.co_names + code.co_varnames)
    if is_installed(code) and not mentions_numpy:
        return False
    operations = (operation for unit in cache.decoded.all_units() for operation in unit.operations)
    return any(
        (name == "binary" and argument in _ARITHMETIC)
        or (name == "next" and not is_installed(code))
        for name, argument in operations
    )


def clear_all() -> None:
    for sites in _root_sites:
        for site in list(sites.values()):
            site.cache.clear()


dispatch.configure(_root_sites[False], root_site)
