import pytest

from portfolio.studies import journal


@pytest.fixture(autouse=True)
def journals(tmp_path, monkeypatch):
    """The folder of the journals, in place of the user's cache."""
    monkeypatch.setattr(journal, "default_folder", lambda: tmp_path / "journals")
    return tmp_path / "journals"
