from pathlib import Path

import pytest


@pytest.fixture
def real_data():
    folder = Path(__file__).parents[3] / "shared/data"
    if not folder.is_dir():
        pytest.skip("the real logs in ../shared/data are absent")
    return folder
