from typing import Any

from ..machine.entry import Entry

class EntryCache:
    entries: tuple[Entry, ...]
    def run(self, roots: tuple[Any, ...]) -> Any: ...
