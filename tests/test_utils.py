import hashlib
import shutil
import tarfile
from pathlib import Path

import pytest

import sot
from sot.utils import download


def test_a_download_is_found_checked_and_never_started(tmp_path, monkeypatch):
    monkeypatch.setattr(download, "WEIGHTS_HOME", str(tmp_path))
    url, path = "https://models.invalid/v1/net.pdparams", tmp_path / "net.pdparams"
    with pytest.raises(FileNotFoundError, match=f"save {url} as"):
        download.get_weights_path_from_url(url)
    path.write_bytes(b"weights")
    assert download.get_weights_path_from_url(url, hashlib.md5(b"weights").hexdigest()) == str(path)
    with pytest.raises(ValueError, match="MD5"):
        download.get_weights_path_from_url(url, "0")


@pytest.mark.parametrize("format", ["zip", "gztar"])
def test_an_archive_is_unpacked_beside_itself(format, tmp_path):
    (tmp_path / "source/data").mkdir(parents=True)
    (tmp_path / "source/data/a.txt").write_text("a")
    made = Path(shutil.make_archive(tmp_path / "cache/set", format, tmp_path / "source"))
    found = download.get_path_from_url(f"https://data.invalid/{made.name}", made.parent)
    assert found == str(made.parent / "data") and Path(found, "a.txt").read_text() == "a"


def test_an_archive_cannot_write_outside_its_folder(tmp_path):
    (tmp_path / "cache").mkdir()
    with tarfile.open(tmp_path / "cache/set.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo("../outside"))
    with pytest.raises(tarfile.FilterError):
        download.get_path_from_url("set.tar", tmp_path / "cache")
    assert not (tmp_path / "outside").exists()


def test_a_deprecated_function_notes_warns_or_raises():
    def old():
        return 1

    noted, warning, raising = (sot.utils.deprecated("new", "2.0", level=n)(old) for n in range(3))
    assert noted() == 1 and "deprecated since 2.0. Use new instead." in noted.__doc__
    with pytest.deprecated_call():
        assert warning() == 1
    with pytest.raises(RuntimeError, match="Use new"):
        raising()


def test_the_installation_is_described_and_checked(capsys):
    sot.version.show()
    sot.utils.run_check()
    assert capsys.readouterr().out.endswith(
        "cinn: False\nsot is installed, and trains on the CPU.\n"
    )
    with pytest.raises(NotImplementedError, match="CUDAPlace needs a GPU"):
        sot.CUDAPlace(0)


@pytest.mark.parametrize("finish", ["step", "minimize"])
def test_a_scaler_steps_as_the_optimiser_does(finish):
    weight, scaler = sot.create_parameter([], "float32"), sot.amp.GradScaler(incr_ratio=3)
    optimizer, before = sot.optimizer.SGD(0.5, [weight]), weight.item()
    scaler.scale(loss := weight * 2).backward()
    scaler.unscale_(optimizer)
    scaler.step(optimizer) if finish == "step" else scaler.minimize(optimizer, loss)
    scaler.update()
    assert weight.item() == pytest.approx(before - 1) and scaler.get_incr_ratio() == 3
