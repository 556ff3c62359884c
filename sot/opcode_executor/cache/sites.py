"""The cache of each code object: where translated code can start, and where Python can resume.

None of it refers to the code object or to any object of the user's, so it dies with the code.
"""

from __future__ import annotations

import contextlib
import functools
import opcode
import time
import weakref
from collections.abc import Callable
from types import CellType, CodeType
from typing import TYPE_CHECKING, Any

from ... import _events, _forks, _numpy
from ... import _reasons as reasons
from ..._cfast.frames import budget, watcher
from ..._cfast.frames.pacing import Pacer
from ..._cfast.frames.runner import Runner
from ..._cfast.frames.site import LONGEST_BRIEF_CALL, Site, Standing
from ..._errors import GraphBreakError, Handover, RunPlain, Unsupported, WillRaise, is_interruption
from ..._missing import MISSING
from ...guards.history import History, Retrace
from .. import collector
from ..bytecode.decoder import Decoded, does_arithmetic, has_loop, may_add_to_locals
from ..bytecode.flags import SUSPENDS
from ..bytecode.flow import Flow
from ..bytecode.origin import is_installed, is_library, is_standard_file, is_users
from .resumptions import Awaiting, Resumption, Shortcut, Throwing, Waiting

# A program in which nothing gets hot never loads the tracer or the compiler.
if TYPE_CHECKING:
    from ...guards.recorder import Guards
    from ..blocks.procedure import Procedure
    from ..interpreter.tracer import Tracer
    from .records import Miss, Translation

MAX_ENTRIES = 16
# Nanoseconds: a first guess at a trace, at each of its instructions, and at each function it calls.
_PRICE, _STEP_PRICE, _CALL_PRICE = 2_000_000, 80_000, 1_500_000
_CACHE, _CALL = opcode.opmap["CACHE"], opcode.opmap["CALL"]
_LARGEST_DEBT = 100_000_000  # with which a frame is still made ready to be taken over
_PATIENCE = 500  # runs
_WARM_UP_CALLS, _LONG_WARM_UP = 16, 512
_DRAWS = {"random", "getrandbits", "_randbelow"}
# Each resumption is a new frame, which a debugger or anything else that keeps one would notice.
_HOLD_THE_FRAME = {"breakpoint", "set_trace", "_getframe", "currentframe", "exec"}


class CodeSite(Site):
    def __init__(self, cache: CodeCache, position: int) -> None:
        self.cache, self.position, self.strict = cache, position, cache.strict
        self.price, self.is_installed = _PRICE, cache.is_installed
        if cache.family.is_unasked and not position:
            self.price = cache.price_of(range(len(cache.code.co_code)))
        self.clear()

    def clear(self) -> None:
        super().clear()
        self.history = History(self.cache.family.has_free_sizes)
        self.translations: list[Translation] = []
        self.procedure: Procedure | None = None
        self.seconds = 0.0  # of tracing, whether or not that gave a translation
        self.gave_up: _events.Event | None = None  # why it was closed
        self.last_miss: Miss | None = None  # the one that found it full

    def parts(self) -> list[CodeSite]:
        """Itself, and any other site that it keeps at its position."""
        return [self, *filter(None, [getattr(self, "body", None)])]

    def forgive(self) -> None:
        super().forgive()
        for pacer in self.cache.pacers.values():
            pacer.forgive()

    def root_names(self, count: int) -> list[str]:
        slots = self.cache.decoded.slot_names
        return [self.cache.name, *slots, *(f"stack[{index}]" for index in range(count))]

    def looks_numeric(self) -> bool:
        """Whether the hook should translate it at first sight, given a hint of arrays."""
        code = self.cache.code
        is_busy = does_arithmetic(code) or (has_loop(code) and not self.is_installed)
        return is_busy and not _is_foreign(code)

    def leads_to_a_loop(self) -> bool:
        """Whether it lies outside the loops of a function that has some."""
        cache = self.cache
        loops = cache.flow.loops if has_loop(cache.code) and not cache.needs_one_frame else []
        return bool(loops) and self.pacer is None and not any(self.position in x for x in loops)

    def take_advice(self) -> None:
        if advise := self.cache.family.advise:
            advise(self.cache.code)

    def began_to_rest(self) -> None:
        _events.log(self.rest_event().__str__)

    def rest_event(self) -> _events.Event:
        return _events.Event("fallbacks", reasons.DOES_NOT_PAY, *self.where())

    def resume_plainly(self) -> Resumption:
        return self.cache.run_plainly(self.position)

    @property
    def _announces_calls(self) -> bool:
        """To the sampler, which may be resting just as a long one starts."""
        return self.cache.family.is_unasked and not self.is_installed and not self.position

    def resume_waiting(self, is_long: bool) -> Resumption:
        if self.cache.needs_one_frame or not (self.cache.flow.loops or self._announces_calls):
            return self.cache.run_plainly(self.position)
        return self.cache.run_waiting(self.position or self.cache.flow.first_position, is_long)

    def first_state(self, roots: list[Any], is_long: bool) -> list[Any] | None:
        """The state of a call that has just begun, unless it is better left to its own code."""
        cache, code = self.cache, self.cache.code
        is_needed = has_loop(code) or (is_long and self._announces_calls)
        if not is_needed or cache.needs_one_frame or code.co_flags & SUSPENDS:
            return None
        is_a_script = code.co_name == "<module>"
        is_affordable = budget.available() > (0 if self.is_installed else -_LARGEST_DEBT)
        if not (is_a_script or (is_affordable and (is_long or not self.is_installed))):
            return None
        function, *slots = roots
        names, closure = cache.decoded.slot_names, function.__closure__ or ()
        slots += [MISSING] * (len(names) - len(slots) - len(closure))
        for slot, value in enumerate(slots):
            if names[slot] in code.co_cellvars:
                slots[slot] = CellType() if value is MISSING else CellType(value)
        return [function, *slots, *closure]

    def reconsider(self, roots: int) -> Runner | None:
        """Have blocks take over a function whose calls are brief, and so suffer from each break."""
        if self.position or self.procedure or self.latest_ns > LONGEST_BRIEF_CALL:
            return None
        if procedure := self.find_procedure(roots, range(len(self.cache.decoded.raw))):
            self.entries.append(procedure)  # and so it is tried first
        return procedure

    def find_procedure(self, roots: int, extent: range, iterator_depth: int = 0) -> Runner | None:
        is_plain = not (self.cache.needs_one_frame or self.cache.code.co_flags & SUSPENDS)
        if is_plain and not (self.procedure or self.strict) and _numpy.is_tested():
            from ... import _threads
            from ..blocks.procedure import Procedure

            _threads.follow_environment()
            self.procedure = Procedure(self, roots, extent, iterator_depth)
        return None if self.procedure is None or self.procedure.is_given_up else self.procedure

    def translate(self, state: list[Any]) -> Runner | None:
        """Add an entry for this state. Without one, Python runs the rest of the frame."""
        self.cache.is_used, began = True, time.perf_counter()
        roots = len(state)
        try:
            is_small = self.cache.family.is_unasked and not self.works_in_bulk
            wants_blocks = self.is_called_by_blocks or (is_small and self.latest_ns)
            if wants_blocks and (procedure := self.reconsider(roots)):
                return procedure
            # What a trace has caught refers to its frames, and those to their callers'. A
            # generator cuts that chain, so the user's frames need not wait for the collector.
            return next(self._trace_until_settled(state) for _ in "1")
        except Unsupported as refusal:
            reason = refusal.reason
        except (GraphBreakError, RecursionError):
            raise
        except Exception as error:
            if is_interruption(error):
                raise
            _events.record_fault(error, self.where())
            reason = reasons.SOT_FAULT
        finally:
            state.clear()
            self.seconds += time.perf_counter() - began
        self.gave_up = self.record("fallbacks", reason)
        self.closed = True
        if self.last_miss and not any(self.position in loop for loop in self.cache.flow.loops):
            self.cache.warn_of_cap(self.last_miss)
        return None

    @_forks.postponed()
    @collector.paused()
    def _trace_until_settled(self, state: list[Any]) -> Runner:
        from ... import _threads
        from ..interpreter.tracer import Tracer
        from .records import Miss

        miss = Miss(self.translations, state) if self.translations else None
        if len(self.entries) >= MAX_ENTRIES:
            self.last_miss = miss
            raise Unsupported(reasons.RECOMPILE_CAP.of(MAX_ENTRIES))
        if state[0].__code__.co_flags & SUSPENDS:
            raise Unsupported(reasons.GENERATOR)
        if not _numpy.is_tested():
            from ..library.numpy import probes

            if self.cache.filename != probes.FILENAME and not probes.pass_here():
                raise Unsupported(reasons.NEWER_NUMPY)
        self.history.traces += 1
        _threads.follow_environment()
        translation = None
        while translation is None:
            tracer = Tracer(self, state)
            find_line = functools.partial(self._users_line, tracer)
            tracer.graph.find_line = tracer.guards.find_line = find_line
            with contextlib.suppress(Retrace):
                translation = self._trace(tracer)
        translation.miss = miss
        self.translations.append(translation)
        self.entries.append(translation.runner)
        if miss:
            _events.log(lambda: miss.describe(self.cache.name, translation.guards))
        return translation.runner

    def _trace(self, tracer: Tracer) -> Translation:
        from ...compiler.lowering.entry import compile_entry
        from ..control.loops import PythonLoop
        from .records import Translation

        graph, guards, stop = tracer.graph, tracer.guards, None
        try:
            last_exit, reason = tracer.trace(), tracer.stopped_by
            if reason is not None and not isinstance(reason, PythonLoop | Handover):
                # An error that nothing catches ends the call, and is the user's to see.
                ends_call = isinstance(reason, WillRaise) and not tracer.is_handled
                counter = "fallbacks" if isinstance(reason, RunPlain) else "graph_breaks"
                stop = self.record(counter, reason.reason, reason.where, tolerated=ends_call)
            elif reason is not None:
                stop = _events.Event("handovers", reason.reason, *(reason.where or self.where()))
            compiled = compile_entry(graph, guards, last_exit, tracer.bytecodes)
        finally:
            guards.release()
        if operations := len(graph.nodes):
            kernels, calls = compiled.kernels, compiled.calls
            summary = f"{operations} operations in {kernels} kernels and {calls} NumPy calls"
            self.record("translations", summary, tolerated=True)
        return Translation(compiled, graph, guards, self.aliases(guards), stop)

    def aliases(self, guards: Guards) -> dict[str, str]:
        """What the source calls the contents of cells, and a value that is about to be stored."""
        code, decoded = self.cache.code, self.cache.decoded
        aliases = {f"{name}.cell_contents": name for name in code.co_cellvars + code.co_freevars}
        for index, name in enumerate(code.co_freevars):
            aliases[f"{self.cache.name}.__closure__[{index}].cell_contents"] = name
        for operation, target in (
            decoded.unit(self.position).operations[:1] if self.position else ()
        ):
            if operation in ("store", "store_cell", "store_global"):
                name = target if operation == "store_global" else decoded.slot_names[target]
                aliases[guards.roots[-1].label] = name
        return aliases

    def _users_line(self, tracer: Tracer) -> _events.Where | None:
        for frame in reversed(tracer.frames):
            if not (frame.cache.is_library or frame.cache.is_ours):
                return tracer.where(frame)
        is_third_party = tracer.frames and is_installed(tracer.frames[0].function.code)
        return tracer.where(tracer.frames[0]) if is_third_party else None

    def where(self) -> _events.Where:
        line = self.cache.decoded.line(self.position) if self.position else self.cache.first_line
        return self.cache.filename, line, self.cache.name

    def record(
        self,
        counter: str,
        reason: reasons.Reason | str,
        where: _events.Blame | None = None,
        tolerated: bool = False,
    ) -> _events.Event:
        event = _events.Event(counter, reason, *(where or self.where()))
        _events.record(event)
        if self.strict and not tolerated:
            raise GraphBreakError(str(event)) from None
        return event


class CodeCache:
    def __init__(self, code: CodeType, family: Family) -> None:
        self.family, self.strict, self.is_library = family, family.strict, is_library(code)
        self.is_installed = is_installed(code)
        # Blocks go into the standard library's arithmetic, as they do into the user's own code.
        is_numeric = does_arithmetic(code) or not _DRAWS.isdisjoint(code.co_names)
        is_arithmetic = is_numeric and is_standard_file(code.co_filename)
        self.is_taken_whole = self.is_library and not is_arithmetic
        self.is_library |= family.is_unasked and self.is_installed
        self.is_ours = not (self.is_library or self.is_installed or is_users(code))  # as sot.nn is
        self.name, self.filename = code.co_qualname, code.co_filename
        self.first_line = code.co_firstlineno
        self.needs_one_frame = not _HOLD_THE_FRAME.isdisjoint(code.co_names)
        self.needs_one_frame |= may_add_to_locals(code)
        self._code = weakref.ref(code, functools.partial(family.forget, id(code)))
        self.loop_starts: dict[int, range] | None = None  # once `loops` has found them
        self._sites: dict[int, CodeSite] = {}
        self._resumptions: dict[tuple[int, str], Resumption] = {}
        self.pacers: dict[range, Pacer] = {}
        self.folded: dict[Any, CodeType | None] = {}  # see `blocks/folding.py`
        self._has_warned = False
        self.is_used = False  # for more than counting calls, since it was last cleared

    @property
    def code(self) -> CodeType:
        """Once it has died, only a call that is under way asks, and that has decoded it."""
        code: CodeType = self._code() or vars(self)["decoded"].copy
        return code

    @functools.cached_property
    def decoded(self) -> Decoded:
        return Decoded(self.code)

    @functools.cached_property
    def flow(self) -> Flow:
        return Flow(self.decoded)

    def of_callee(self, code: CodeType) -> CodeCache:
        return self.family.root_site(code).cache

    def site(self, position: int) -> CodeSite:
        if position not in self._sites:
            site = self._new_site(position)
            site.patience = _PATIENCE * self._is_covered(position)
            self._sites.setdefault(position, site)
        return self._sites[position]

    def _is_covered(self, position: int) -> bool:
        """Whether runs come here only by way of the exits of a procedure, which may yet grow."""
        procedures = (site.procedure for site in self.sites())
        return any(x and not x.is_given_up and position in x.extent for x in procedures)

    def _new_site(self, position: int) -> CodeSite:
        if not position:
            return CodeSite(self, position)
        from ..control.loops import own_site

        return own_site(self, position) or CodeSite(self, position)

    def extent(self, position: int) -> range:
        """From the start of a loop to its end, and to that of any that begins within it."""
        assert self.loop_starts is not None
        end = self.loop_starts[position].stop
        for loop in sorted(self.flow.loops, key=lambda loop: loop.start):
            end = max(end, loop.stop) if position <= loop.start < end else end
        return range(position, end)

    def price_of(self, part: range) -> int:
        """What nobody asked for takes its callees in, and is begun only if it can be finished."""
        steps = self.code.co_code[2 * part.start : 2 * part.stop : 2]
        price = _PRICE + _STEP_PRICE * (len(steps) - steps.count(_CACHE))
        return price + _CALL_PRICE * steps.count(_CALL) * self.family.is_unasked

    def pacer(self, loop: range) -> Pacer:
        if loop not in self.pacers:
            around = (x for x in self.flow.source_loops if x.start < loop.start < x.stop)
            outer = next(around, None)
            paced, slot = outer and self.pacer(outer), self.flow.iterator_slot(loop)
            pacer = Pacer(loop.start, loop.stop, paced or None, self.price_of(loop), slot)
            self.pacers.setdefault(loop, pacer)
        return self.pacers[loop]

    def positions(self) -> set[int]:
        """Those at which something has been translated."""
        return {site.position for site in self.sites() if site.entries}

    def has_lost(self) -> bool:
        return any(each.has_lost for each in (self.site(0), *self.pacers.values()))

    def saved_ns(self) -> int:
        return sum(each.saved_ns for each in (self.site(0), *self.pacers.values()))

    def sites(self) -> list[CodeSite]:
        return [part for site in list(self._sites.values()) for part in site.parts()]

    def clear(self) -> None:
        if not self.is_used:
            for site in tuple(self._sites.values()):
                Site.clear(site)
            return
        for site in self.sites():
            site.clear()
        self.site(0).forgive()
        self._resumptions.clear()
        self._has_warned = self.is_used = False

    def python_ns(self) -> int:
        return sum(resumption.python_ns for resumption in list(self._resumptions.values()))

    def warn_of_cap(self, miss: Miss) -> None:
        """Once, and only for a function that the user decorated and that has something to lose."""
        translations = (each for site in self.sites() for each in site.translations)
        if self._has_warned or self.site(0).standing != Standing.DECORATED:
            return
        if not any(each.operations or each.loop for each in translations):
            return
        self._has_warned = True
        cause = "".join(f" The last time, {failure}." for failure in miss.closest(None)[1])
        _events.warn(
            f"{self.name} has been translated {MAX_ENTRIES} times, so new kinds of input will run"
            f" as plain Python.{cause} `sot explain` shows the cause of each translation.",
            _events.RecompileWarning,
            miss.caller or self.site(0).where(),
        )

    def _resumption(
        self, position: int, purpose: str, make: Callable[[], Resumption]
    ) -> Resumption:
        if (position, purpose) not in self._resumptions:
            self.is_used = True
            self._resumptions[position, purpose] = make()
        return self._resumptions[position, purpose]

    def run_one(self, position: int) -> Resumption:
        """Python runs the instruction here, and translated code goes on after it."""
        if self.needs_one_frame:
            return self.run_plainly(position)
        stops = self.flow.next_stops(position) - {position}
        resumption = self._resumption(position, "one", lambda: Resumption(self, position, stops))
        resumption.calls_out = not self.family.is_unasked
        return resumption

    def go_to(self, position: int, skips_site: bool = False) -> Resumption:
        purpose = "top" if skips_site else "site"
        return self._resumption(
            position, purpose, lambda: Shortcut(self.site(position), skips_site)
        )

    def through_python(self, position: int) -> Resumption:
        """Python runs up to the top of a loop, or out of the one that it is in."""
        from ..control.loops import loop_starts

        if position in loop_starts(self) or self.needs_one_frame:
            return self.run_one(position)
        stops = self._loop_stops(position)
        return self._resumption(position, "through", lambda: Resumption(self, position, stops))

    def throw_at(self, position: int) -> Resumption:
        """The same, from the handlers of an error that the instruction here has raised."""
        stops = self._loop_stops(position)
        return self._resumption(position, "throw", lambda: Throwing(self, position, stops))

    def _loop_stops(self, position: int) -> set[int]:
        from ..control.loops import loop_starts

        exits = (self.flow.loop_exits(loop) for loop in self.flow.source_loops if position in loop)
        return {*loop_starts(self)}.union(*exits) - {position}

    def await_callee(self, position: int, has_instance: bool = False) -> Resumption:
        stops = self.flow.next_stops(position) - {position}
        purpose = "await method" if has_instance else "await"
        return self._resumption(
            position, purpose, lambda: Awaiting(self, position, stops, has_instance)
        )

    def run_past_loop(self, position: int, loop: range, is_counted: bool) -> Resumption:
        if self.needs_one_frame:
            return self.run_plainly(position)
        stops, loops = self.flow.loop_exits(loop) - {position}, [loop] * is_counted
        purpose = "count" if is_counted else "past"
        return self._resumption(
            position, purpose, lambda: Resumption(self, position, stops, loops=loops)
        )

    def run_waiting(self, position: int, is_long: bool) -> Resumption:
        purpose = "wait long" if is_long else "wait"
        return self._resumption(position, purpose, lambda: Waiting(self, position, is_long))

    def run_plainly(self, position: int) -> Resumption:
        return self._resumption(position, "plain", lambda: Resumption(self, position, set()))


class Family:
    """The caches of the code that is translated with one set of options.

    Code that `is_unasked` for was found by the sampler, which also finds its callees. It is not
    followed through the breaks of third parties, whose traces would seldom be repaid.
    """

    def __init__(
        self, strict: bool = False, strategy: Any = None, is_unasked: bool = False
    ) -> None:
        self.strict, self.strategy, self.is_unasked = strict, strategy, is_unasked
        self.has_free_sizes = False  # a spec says that a width or a length will vary
        self.sites: dict[int, CodeSite] = {}  # by the id of the code
        self.advise: Callable[[CodeType], None] | None = None  # from what earlier runs found
        _families.add(self)

    def root_site(self, code: CodeType) -> CodeSite:
        if (site := self.sites.get(id(code))) is None:
            site = CodeCache(code, self).site(0)
            warm_up = _LONG_WARM_UP if _is_foreign(code) else _WARM_UP_CALLS
            site.warm_up = warm_up if is_users(code) else -1
            site = self.sites.setdefault(id(code), site)
        return site

    def forget(self, key: int, _: object) -> None:
        self.sites.pop(key, None)

    def clear(self) -> None:
        """Only a wrapper or the sampler goes on holding a site. The rest can be found again."""
        for key, site in self.sites.copy().items():
            site.cache.clear()
            if site.standing != Standing.DECORATED and not self.is_unasked:
                self.sites.pop(key, None)


_families: weakref.WeakSet[Family] = weakref.WeakSet()
_LENIENT, _STRICT = Family(), Family(strict=True)


def root_site(code: CodeType, strict: bool = False) -> CodeSite:
    return (_STRICT if strict else _LENIENT).root_site(code)


def _is_foreign(code: CodeType) -> bool:
    """Whether it is a third party's, and shows no sign of working on arrays."""
    names = code.co_names + code.co_varnames
    return is_installed(code) and {"np", "numpy", "xp"}.isdisjoint(names)


def all_caches() -> list[CodeCache]:
    return [site.cache for family in list(_families) for site in list(family.sites.values())]


def clear_all() -> None:
    budget.reset()
    for family in list(_families):
        family.clear()


watcher.configure(_LENIENT.sites, root_site)
