from collections.abc import Sequence
from typing import Any

from ..kernels.kernels import Kernel
from .entry import Entry
from .native import Heat
from .recipes import Recipe

LARGE_PASS_ELEMENTS: int
SHARED_TEXT: str

def pack_steps(steps: list[Any]) -> bytes: ...
def operations() -> list[tuple[str, str, str]]: ...
def lasting(array: Any) -> Any: ...
def math_function(name: str) -> int | None: ...
def share_eagerly(is_eager: bool) -> None: ...

class Service:
    @staticmethod
    def for_sharing(sharing: Sharing) -> Service: ...
    @staticmethod
    def for_pass(
        kernel: Kernel, kind: str, can_warn: bool, keeps_target: bool, target: Sequence[int]
    ) -> Service: ...
    @staticmethod
    def for_product(
        loop: int, data: int, addresses: list[int], sizes: list[int], strides: list[int]
    ) -> Service: ...
    @staticmethod
    def for_call(call: Recipe, result: Recipe | None, is_new: bool) -> Service: ...
    @staticmethod
    def for_routine(address: int, arrays: Sequence[Recipe]) -> Service: ...

class Program:
    is_assembled: bool
    def __init__(
        self, steps: bytes, slots: bytes, constants: bytes, handover: int = -1
    ) -> None: ...
    def try_out(self, as_machine_code: bool) -> tuple[int, bytes, bool]: ...

class Machine(Heat):
    program: Program
    turn_gain: int
    def __init__(
        self, program: Program, services: Sequence[Service], uses_blocks: bool
    ) -> None: ...
    def use_native(self, address: int) -> None: ...

class Sharing:
    worker: Machine | None
    is_prepared: bool
    shared_turns: int
    def __init__(
        self, counter: int, length: int, wait: int, stamp: int, counts_laps: bool
    ) -> None: ...
    def employ(
        self,
        worker: Machine,
        log: int,
        end: int,
        accesses: Sequence[tuple[Any, ...]],
        carried: Sequence[tuple[int, str]],
    ) -> None: ...

class LoopEntry(Entry):
    blocks: Entry | None
    inner: Entry
    loop: Machine | None
    def __init__(
        self,
        inner: Entry,
        count: int,
        iterator: int,
        loop: Machine | None,
        readers: Sequence[tuple[int, Recipe]] = (),
        copies: Sequence[int] = (),
        exits: Sequence[tuple[Recipe, int] | None] = (),
        written: Sequence[int] = (),
        has_variables: bool = False,
        makes_calls: bool = False,
        counter: Sequence[int] = (),
    ) -> None: ...
