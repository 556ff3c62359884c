import re

import pytest

import sot
from sot import profiler


def train(session, steps):
    x = sot.ones([2, 3])
    with session:
        for _ in range(steps):
            with profiler.RecordEvent("<forward>"):
                x.exp()
            session.step(2)


def test_the_scheduled_steps_are_written_as_traces(tmp_path):
    session = profiler.Profiler(
        scheduler=profiler.make_scheduler(closed=1, ready=1, record=1),
        on_trace_ready=profiler.export_chrome_tracing(tmp_path / "new", "worker"),
        record_shapes=True,
    )
    train(session, 7)
    first, second = map(profiler.load_profiler_result, sorted(tmp_path.glob("new/worker*.json")))
    assert [event.name for event in first] == ["exp", "<forward>", "ProfileStep#2"]
    assert first[0].shapes == [[2, 3]] and second[-1].name == "ProfileStep#5"
    assert first[0].duration <= first[1].duration <= first[2].duration


def test_a_summary_adds_up_each_kind(capsys):
    session = profiler.Profiler(scheduler=(1, 4), on_trace_ready=lambda _: None)
    train(session, 9)
    session.summary(profiler.SortedKeys.CPUMax, time_unit="us")
    rows = re.findall(r"^(\S+) +(\d+) ", capsys.readouterr().out, re.MULTILINE)
    assert rows == [("ProfileStep", "3"), ("exp", "3"), ("<forward>", "3")]
    session.summary(views=profiler.SummaryView.OperatorView)
    assert "forward" not in capsys.readouterr().out


def test_a_timer_gives_rates_and_records_nothing():
    session = profiler.Profiler(timer_only=True, on_trace_ready=pytest.fail)
    train(session, 2)
    assert re.fullmatch(r" batch_cost: [\d.]+ s ips: [\d.]+ rows/s", session.step_info("rows"))
    assert session.step_info() == "" and not session.profiler_result


def test_what_it_cannot_measure_or_write_is_refused():
    with pytest.raises(NotImplementedError, match="neither memory"):
        profiler.Profiler(profile_memory=True)
    with pytest.raises(NotImplementedError, match="use export_chrome_tracing"):
        profiler.export_protobuf("logs")
