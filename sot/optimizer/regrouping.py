"""Follows scripts that add or drop parameters by writing to an optimiser's own lists."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .base import Optimizer


def is_stale(optimizer: Optimizer) -> bool:
    """It is asked at each step, so it looks only at which lists they are, and at their lengths."""
    listed, groups, known = optimizer._as_listed
    if optimizer._parameter_list is not listed or optimizer._param_groups is not groups:
        return True
    count = 0
    for group in groups:
        count += len(group["params"]) if isinstance(group, dict) else 1
    return not count == len(listed) == len(known)


def note(optimizer: Optimizer) -> None:
    listed = optimizer._parameter_list
    optimizer._as_listed = listed, optimizer._param_groups, tuple(listed)


def regroup(optimizer: Optimizer) -> None:
    """A parameter stays, with its states, if both lists have it. A new one may be in either."""
    known, listed = optimizer._as_listed[2], optimizer._parameter_list
    optimizer._parameter_list = list(known)
    optimizer._forget_batches()
    groups = [group for group in optimizer._param_groups if isinstance(group, dict)]
    groups = groups or [{"params": []}]
    loose = [each for each in optimizer._param_groups if not isinstance(each, dict)]
    places = {id(p): position for position, p in enumerate(known)}
    dropped = places.keys() - set(map(id, listed))
    grouped = {id(p) for group in groups for p in group["params"]}
    added = [
        p for p in (*loose, *(p for p in listed if id(p) not in places)) if id(p) not in grouped
    ]
    groups[0]["params"] = [*groups[0]["params"], *added]
    for number, group in enumerate(groups):
        if not optimizer._defaults.keys() <= group.keys():
            group.update(optimizer._defaults | group)
            if "learning_rate" in group:
                optimizer._group_rates[number] = float("nan")
        group["params"] = list({id(p): p for p in group["params"] if id(p) not in dropped}.values())
    optimizer._group_rates = {n: x for n, x in optimizer._group_rates.items() if n < len(groups)}
    optimizer._param_groups = groups
    optimizer._parameter_list = [p for group in groups for p in group["params"]]
    moved = {
        places[id(p)]: new for new, p in enumerate(optimizer._parameter_list) if id(p) in places
    }
    optimizer._states = {moved[old]: x for old, x in optimizer._states.items() if old in moved}
    optimizer._steps = {moved[old]: x for old, x in optimizer._steps.items() if old in moved}
    optimizer._unused = {moved[old] for old in optimizer._unused if old in moved}
    note(optimizer)
