import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def outside_data():
    """Find a file in the folder of third-party test data, or skip the test that needs it."""
    folder = Path(os.environ.get("PORTFOLIO_TEST_DATA", Path(__file__).parents[2] / "shared"))

    def find(name):
        if not (folder / name).exists():
            pytest.skip(
                f"third-party data ({name}) is absent; PORTFOLIO_TEST_DATA names its folder"
            )
        return folder / name

    return find
