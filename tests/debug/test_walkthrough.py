"""The commands in docs/debugging.md print what it says, apart from times. `...` skips lines."""

import re

import pytest

from tests.debug.conftest import ROOT

PAGE = (ROOT / "docs/debugging.md").read_text()
SCRIPTS = re.findall(r"```python\n(# (\w+\.py)\n.*?)```", PAGE, re.DOTALL)
SESSIONS = dict(re.findall(r"```console\n\$ (.*?)\n(.*?)```", PAGE, re.DOTALL))


def without_times(text):
    """And without what depends on them: the comparison, the ranking, and which runs were plain."""
    text = re.sub(r"(?m)^(Time that is still|Start with|\S.* plain Python[:,]) (.+\n)+\n", "", text)
    text = re.sub(r"(?m)^  .* than plain Python: .*\n", "", text)
    return re.sub(r"\d+\.\d\d ms|\d\d+ (hits|times)|(?<=kernel set), as .*", "", text)


def test_the_page_has_both_commands():
    assert len(SESSIONS) == len(SCRIPTS) == 2


@pytest.mark.parametrize("command", SESSIONS)
def test_a_command_prints_what_the_page_shows(python, tmp_path, monkeypatch, command):
    monkeypatch.setenv("FLAGS_sot_native", "off")  # when native code is ready is up to the machine
    monkeypatch.setenv("FLAGS_sot_always_translate", "1")  # and so is what pays
    for source, name in SCRIPTS:
        (tmp_path / name).write_text(source)
    result = python("-m", *command.split())
    pattern = "(?:.*\n)+".join(map(re.escape, without_times(SESSIONS[command]).split("...\n")))
    assert re.fullmatch(pattern, without_times(result.stdout)), result.stdout
    assert result.returncode == 0
