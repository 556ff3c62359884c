"""Builds HTML in which users' text stays text."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape

from .terminal import printable


class Html(str):
    """Markup. Any other text is escaped as it goes into an element."""


def tag(name: str, *children: object, **attributes: str) -> Html:
    written = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    texts = (x if isinstance(x, Html) else escape(printable(str(x))) for x in children if x)
    return Html(f"<{name}{written}>{''.join(texts)}</{name}>")


def prose(text: str) -> Html:
    """With what is between backquotes set as code."""
    parts = enumerate(text.split("`"))
    return tag("span", *(tag("code", part) if index % 2 else part for index, part in parts))


def table(rows: Iterable[Iterable[object]]) -> Html:
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("div", tag("table", *body), class_="scrolls")


def details(summary: object, *children: object, is_open: bool = False) -> Html:
    return tag("details", tag("summary", summary), *children, **({"open": ""} if is_open else {}))
