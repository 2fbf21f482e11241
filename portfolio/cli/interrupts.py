"""Ctrl-C, which must end a command cleanly even in the middle of compiling."""

import _thread
import atexit
import os
import signal
import sys
import threading
from contextlib import suppress
from types import FrameType

EXIT_CODE = 130
pressed = threading.Event()
"""Set by Ctrl-C. Any error after that is the interruption's doing."""


def watch() -> None:
    """Take charge of Ctrl-C for this process, unless it was started to ignore it."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
        sys.unraisablehook = _repeat_if_swallowed
        atexit.register(_leave)  # registered first, so it runs after the libraries have tidied up


def _interrupt(number: int, frame: FrameType | None) -> None:
    pressed.set()
    raise KeyboardInterrupt


def _repeat_if_swallowed(lost: "sys.UnraisableHookArgs") -> None:
    """The compiler calls back into Python, from where no exception can get out."""
    if lost.exc_type is KeyboardInterrupt:
        again = threading.Timer(0.05, _thread.interrupt_main)
        again.daemon = True
        again.start()
    else:
        sys.__unraisablehook__(lost)


def ignore_further() -> None:
    """Let the command end in peace."""
    if pressed.is_set():
        signal.signal(signal.SIGINT, lambda *_: None)


def _leave() -> None:
    """A thread that is still compiling would crash as the interpreter unloads the compiler."""
    if pressed.is_set():
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(EXIT_CODE)
