"""What the recorder keeps, and what it may leave out."""

from sot._cfast.machine.guards import GuardOp
from sot.guards.recorder import Guards
from sot.guards.registers import Registers


def checks(guards):
    return [str(check) for check in guards.required]


def test_a_read_is_recorded_once_and_prints_as_python():
    guards = Guards([{"rate": 2}], ["settings"])
    (settings,) = guards.roots
    for _ in range(2):
        guards.pin_type(settings)
        guards.pin_equal(guards.dict_item(settings, guards.constant("rate")))
    assert checks(guards) == ["type(settings) is dict", "settings['rate'] == 2"]


def test_relaxing_keeps_kinds_and_whatever_an_earlier_step_assumed():
    guards = Guards([1, "a", []], ["early", "late", "items"])
    early, late, items = guards.roots
    guards.pin_equal(early)
    start = len(guards.required)
    guards.pin_equal(late)
    guards.pin_equal(early)
    guards.pin_type(items)
    guards.relax(start)
    assert checks(guards) == ["early == 1", "type(items) is list"]


def test_a_check_of_a_value_implies_that_it_is_there():
    guards = Guards([{"used": 1.5, "only present": 1.5}], ["table"])
    used, present = (
        guards.dict_item(guards.roots[0], guards.constant(key)) for key in guards.roots[0].value
    )
    assert not guards.is_missing(used) and not guards.is_missing(present)
    guards.pin_type(used)
    guards.drop_implied()
    assert [(check.op, check.args[0]) for check in guards.required] == [
        (GuardOp.IS_NOT, present),
        (GuardOp.HAS_TYPE, used),
    ]


def test_reads_that_nothing_uses_cost_nothing():
    guards = Guards([tuple(range(100))], ["items"])
    items = [guards.sequence_item(guards.roots[0], index) for index in range(100)]
    guards.pin_equal(items[7])
    assert len(Registers(guards).pack_guards()[None]) == 2


def test_what_follows_from_being_a_size_is_not_checked():
    guards = Guards([[1, 2, 3]], ["items"])
    size = guards.symbol(guards.length(guards.roots[0]), is_size=True)
    assert guards.at_least(size + 1, 1) and guards.equal(2 * size, size + size)
    assert not checks(guards)
    assert not guards.at_least(size, 5)
    assert checks(guards) == ["5 >= (len(items) + 1)"]


def test_any_number_of_values_can_be_packed():
    guards = Guards(range(100), ["n"] * 100)
    assert guards.pack(guards.roots).value == tuple(range(100))
