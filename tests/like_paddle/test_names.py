"""We have our share of each of Paddle's namespaces, and any call of its functions binds alike.

`python -m tests.like_paddle.test_names [NAMESPACE ...]` lists the shares, or the missing names.
"""

import re
import sys

import pytest

import sot

from .cases import TABLES
from .names import NAMESPACES, find, parameters
from .recordings import recorded


def missing(namespace):
    owner = find(sot, namespace)
    return [name for name in recorded(namespace) if owner is None or not hasattr(owner, name)]


def share(namespace):
    return 1 - len(missing(namespace)) / len(recorded(namespace))


def positional(listed):
    return [each for each in listed if each[0][0] != "*" and each[0][-1] != "="]


def binds_alike(ours, theirs):
    """Ours may have more parameters, after Paddle's, and more defaults."""
    if any(each[0] == "*args" for each in theirs) and not positional(theirs):
        return True  # its real parameters are hidden
    if len(positional(ours)) < len(positional(theirs)):
        return False
    pairs = list(zip(positional(ours), positional(theirs), strict=False))
    if any(b[0][-1] != "/" and a[0] != b[0] for a, b in pairs):
        return False
    by_keyword = {each[0].rstrip("="): each for each in ours}
    keywords = [each for each in theirs if each[0][-1] == "="]
    pairs += [(by_keyword.get(each[0][:-1]), each) for each in keywords]
    others = [each for each in ours if each[0][0] != "*" and all(each is not a for a, _ in pairs)]
    has_same_defaults = all(a and (len(b) == 1 or a[1:] == b[1:]) for a, b in pairs)
    return has_same_defaults and all(len(each) == 2 for each in others)


def unlike(namespace):
    """The signatures of the names that we have, where they do not bind as Paddle's do."""
    owner, absent = find(sot, namespace), set(missing(namespace))
    pairs = {
        name: (parameters(owner, name), theirs)
        for name, theirs in recorded(namespace).items()
        if name not in absent
    }
    return {
        name: pair for name, pair in pairs.items() if None not in pair and not binds_alike(*pair)
    }


def shown(listed):
    return ", ".join(
        f"{each[0].rstrip('=')}={each[1]!r}" if each[1:] else each[0] for each in listed
    )


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_we_have_our_share_of_the_names(namespace):
    assert 100 * share(namespace) >= NAMESPACES[namespace]["percent"], missing(namespace)


@pytest.mark.parametrize("namespace", [x for x in NAMESPACES if "elsewhere" in NAMESPACES[x]])
def test_each_name_that_we_have_is_in_a_table(namespace):
    words = set(re.findall(r"\w+", " ".join(x for table in TABLES.values() for x in table.lines)))
    others = {*missing(namespace), *NAMESPACES[namespace]["elsewhere"].split()}
    assert " ".join(sorted(recorded(namespace).keys() - words - others)) == ""


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_the_signatures_are_paddles(namespace):
    found, excused = unlike(namespace), set(NAMESPACES[namespace].get("unlike", "").split())
    report = [
        f"{name}\n     sot: ({shown(ours)})\n  Paddle: ({shown(theirs)})"
        for name, (ours, theirs) in found.items()
        if name not in excused
    ]
    if report:
        pytest.fail("\n".join(report), pytrace=False)
    assert not excused - set(found), "these need no place in namespaces.toml any more"


@pytest.mark.parametrize(
    ("ours", "is_alike"),
    [
        (lambda x, y=1, *, z=2: 0, True),
        (lambda x=0, y=1, z=2, more=3: 0, True),
        (lambda y=1, x=0, *, z=2: 0, False),
        (lambda x, y=2, *, z=2: 0, False),
        (lambda x, *, y=1, z=2: 0, False),
        (lambda x, y=1, **options: 0, False),
        (lambda x, y=1, *, z=2, needed: 0, False),
    ],
)
def test_the_comparison_of_signatures(ours, is_alike):
    listed = parameters(type("", (), {"f": staticmethod(ours)}), "f")
    assert binds_alike(listed, [["x"], ["y", 1], ["z=", 2]]) == is_alike


if __name__ == "__main__":
    for each in sys.argv[1:] or NAMESPACES:
        print(f"{each:34} {share(each):4.0%} of {len(recorded(each))}")
        if sys.argv[1:]:
            print(*missing(each))
