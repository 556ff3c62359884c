import itertools

from sot._cfast.machine.ranges import iterate_range


def test_an_iterator_is_the_one_that_python_would_make():
    ends = (-7, 0, 1, 6, 2**60 - 1, -(2**63), 2**70)
    for start, stop, step in itertools.product(ends, ends, (1, 3, -1, -4, 2**61)):
        ours, theirs = iterate_range(start, stop, step), iter(range(start, stop, step))
        assert type(ours) is type(theirs)
        assert [*itertools.islice(ours, 20)] == [*itertools.islice(theirs, 20)]
