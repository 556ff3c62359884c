from collections.abc import Callable, Mapping
from types import CodeType

from .site import Site

def configure(sites: Mapping[int, Site], find: Callable[[CodeType], Site]) -> None: ...
def set_always_translate(always: bool) -> None: ...
