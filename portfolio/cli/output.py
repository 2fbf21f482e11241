"""Keeping a command's results safe: its folder, and its standard output."""

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path

from portfolio.errors import SettingError
from portfolio.files import SUMMARY, require_free


def require_out_folder(out: Path | None, names: Collection[str], overwrite: bool) -> None:
    """Refuse, before the work is done, an --out that could not take these files after it."""
    if out is None:
        return
    looks_like_file = out.suffix.lower() in (".csv", ".html", ".json", ".xlsx", ".pdf")
    with suppress(OSError):  # require_free explains it
        if not out.is_dir() and (looks_like_file or out.exists()):
            raise SettingError(f"cannot write to {out}: --out takes a folder, as in --out results")
    require_free(out, [*names, SUMMARY], overwrite=overwrite)


@contextmanager
def prints_aside(as_json: bool) -> Iterator[None]:
    """Under --json, send what a user's strategy prints to standard error, from workers too."""
    if not as_json:
        yield
        return
    sys.stdout.flush()
    kept = os.dup(1)
    try:
        os.dup2(2, 1)
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)
