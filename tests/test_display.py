import io
import sys
import time

from portfolio import display


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_bar_shows_during_a_slow_first_step_and_only_for_the_outer_job(monkeypatch):
    screen, deadline = Terminal(), time.monotonic() + 20
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(display, "_PATIENCE_SECONDS", 0)
    for _ in display.track([0], "Outer", 1):
        with display.working("Inner"):
            while screen.getvalue().count("Outer") < 3:
                assert time.monotonic() < deadline
                time.sleep(0.01)
    assert "Inner" not in screen.getvalue()
