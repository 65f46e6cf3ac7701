import os
from pathlib import Path

import pytest
from hypothesis import settings
from support import needs, train_tiny

from nephoscope import Analyzer
from nephoscope.pictures.rendered import render_sky, write_dataset

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The public sets, which docs/datasets.md lists."""
    folder = Path(os.environ.get("NEPHOSCOPE_DATA", Path(__file__).parents[2] / "shared/data"))
    needs(folder.is_dir(), "the real sky images: set NEPHOSCOPE_DATA")
    return folder


@pytest.fixture(scope="session")
def analyzer():
    return Analyzer()


@pytest.fixture(scope="session")
def sky():
    return render_sky(0.4, seed=2, side=448)


@pytest.fixture
def frames(tmp_path, sky):
    """Six frames a minute apart."""
    folder = tmp_path / "frames"
    folder.mkdir()
    for minute in range(6):
        sky.image.rotate(50 * minute).save(folder / f"ccd1_20240628_12{minute:02}00.jpg")
    return folder


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("sets") / "made")


@pytest.fixture(scope="session")
def types_only(tmp_path_factory, dataset):
    """A run whose model gives no mask."""
    return train_tiny(dataset, tmp_path_factory.mktemp("runs") / "knn", "--arch", "heinle-knn")
