import os
import subprocess
import sys

import pytest

import sot

ALWAYS = "FLAGS_sot_always_translate"


def run(code, **environment):
    command = [sys.executable, "-c", f"import sot; {code}"]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_flags_are_read_back():
    sot.set_flags({ALWAYS: 0, "FLAGS_sot_native": "off"})
    assert sot.get_flags(ALWAYS) == {ALWAYS: False}
    assert sot.get_flags([ALWAYS, "FLAGS_sot_native"]) == {ALWAYS: False, "FLAGS_sot_native": "off"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"FLAGS_nonsense": 1}, "no flag 'FLAGS_nonsense'"),
        ({"FLAGS_sot_vector_level": "mmx"}, "must be one of"),
        ({"FLAGS_sot_native": "sometimes"}, "must be one of"),
    ],
)
def test_a_bad_flag_sets_nothing(flags, message):
    before = sot.get_flags()
    with pytest.raises(ValueError, match=message):
        sot.set_flags({ALWAYS: False, **flags})
    assert sot.get_flags() == before


def test_the_environment_is_read_at_import():
    code = f"print(sot.get_flags()['{ALWAYS}'], sot.get_num_threads())"
    assert run(code, **{ALWAYS: "1", "OMP_NUM_THREADS": "3"}).stdout == "True 3\n"
    assert f"{ALWAYS} must be true or false, not 'maybe'" in run("", **{ALWAYS: "maybe"}).stderr


def test_paddles_flags_for_gpus_are_taken_and_so_is_the_older_name_of_onednn():
    flags = {"FLAGS_cudnn_deterministic": True, "FLAGS_use_mkldnn": False}
    sot.set_flags(flags)
    assert sot.get_flags(list(flags)) == flags and not flags.keys() & sot.get_flags()
