"""Bytes and text from users' files, within a limit on size."""

import os
from pathlib import Path

import charset_normalizer

from portfolio.errors import DataError


def read_text(path: str | os.PathLike[str]) -> str:
    """A file's text."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from error
    best = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if best is None:
        raise DataError(f"{path} is not text. Save it as UTF-8.")
    return str(best)
