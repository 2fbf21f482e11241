import signal
from pathlib import Path

import pytest

from portfolio.files import SUMMARY, results_folder


def test_an_interrupted_write_leaves_no_new_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt), results_folder(tmp_path / "a" / "b", ()):
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []


def test_ctrl_c_waits_until_every_file_is_in_place(tmp_path, monkeypatch):
    replace = Path.replace

    def interrupted(file, target):
        signal.raise_signal(signal.SIGINT)
        return replace(file, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), results_folder(tmp_path, ()) as scratch:
            for name in (SUMMARY, "wealth.csv"):
                (scratch / name).touch()
    finally:
        signal.signal(signal.SIGINT, handler)
    assert sorted(file.name for file in tmp_path.iterdir()) == [SUMMARY, "wealth.csv"]
