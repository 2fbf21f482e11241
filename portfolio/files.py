"""Writing files so that a failure leaves nothing half written."""

import os
import signal
import tempfile
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from portfolio.errors import PortfolioError

SUMMARY = "summary.json"


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place if the block succeeds."""
    target = Path(path)
    scratch = target.parent / f".{os.getpid()}.{target.name}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise PortfolioError(f"cannot write {target}: {error.strerror or error}") from error


@contextmanager
def results_folder(
    path: str | os.PathLike[str], names: Collection[str], *, overwrite: bool = False
) -> Iterator[Path]:
    """Yield a scratch folder; if the block succeeds, its files move into `path` together.

    They replace all that an earlier run wrote under any of `names`, but a file that anyone else
    wrote or has changed is replaced only with `overwrite`. The block must write SUMMARY with the
    key "safe-portfolio": a run's files are known again by having exactly its modification time.
    """
    folder = Path(path)
    made = [each for each in (folder, *folder.parents) if not os.path.lexists(each)]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as scratch:
            yield Path(scratch)
            written, earlier = sorted(Path(scratch).iterdir()), _earlier_results(folder, names)
            require_free(folder, [file.name for file in written], overwrite=overwrite)
            stamp = Path(scratch, SUMMARY).stat().st_mtime_ns
            with _uninterrupted():
                for stale in earlier - {folder / file.name for file in written}:
                    stale.unlink()
                for file in written:
                    os.utime(file, ns=(stamp, stamp))
                    file.replace(folder / file.name)
    except OSError as error:
        raise _unwritable(folder, error) from error
    finally:
        with suppress(OSError):  # only a folder that a failure has left empty can be removed
            for each in made:
                each.rmdir()


def require_free(folder: Path, names: Collection[str], *, overwrite: bool) -> None:
    """Refuse a folder in which results under these names would replace someone's own file."""
    try:
        earlier = _earlier_results(folder, names)
        for target in (folder / name for name in names):
            if target.is_dir() or (target.exists() and target not in earlier and not overwrite):
                raise PortfolioError(
                    f"{target} exists, and is not an earlier result as it was written; "
                    "choose another folder, or replace it with --overwrite"
                )
    except OSError as error:
        raise _unwritable(folder, error) from error


def _unwritable(folder: Path, error: OSError) -> PortfolioError:
    return PortfolioError(f"cannot write to {folder}: {error.strerror or error}")


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back until the block has ended."""
    handler, pressed = signal.getsignal(signal.SIGINT), []
    if handler is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if pressed:
            signal.raise_signal(signal.SIGINT)


def _earlier_results(folder: Path, names: Collection[str]) -> set[Path]:
    summary = folder / SUMMARY
    if not (summary.is_file() and b'"safe-portfolio"' in summary.read_bytes()):
        return set()
    stamp = summary.stat().st_mtime_ns
    files = (folder / name for name in {*names, SUMMARY})
    return {file for file in files if file.is_file() and file.stat().st_mtime_ns == stamp}
