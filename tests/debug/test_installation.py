import numpy as np

import sot
from sot.compiler.native import cache
from sot.debug.cli import main


def test_info_describes_the_cache_and_clear_empties_it_of_our_files(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("SOT_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("CC", "no-such-compiler")
    cache.write(cache.key_of("a loop"), b"its code")
    (tmp_path / "notes.txt").touch()
    assert main(["info"]) == 0
    facts = dict(line.split("  ", 1) for line in capsys.readouterr().out.splitlines())
    facts = {name: fact.strip() for name, fact in facts.items()}
    assert (facts["sot"], facts["NumPy"]) == (sot.__version__, np.__version__)
    assert facts["threads"] == str(sot.get_num_threads()) and facts["compiler"].startswith("none")
    assert facts["cache"].startswith(f"{tmp_path} (1 entry, ") and facts["vector level"]
    assert main(["cache", "clear"]) == 0 and "Removed 1 entry" in capsys.readouterr().out
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
