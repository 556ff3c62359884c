import shutil

import pytest

from .exported import FOLDER, SAMPLES


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """The folder of the models that Paddle exported."""
    if FOLDER is None:
        shutil.unpack_archive(SAMPLES, folder := tmp_path_factory.mktemp("models"), filter="data")
    return FOLDER or folder
