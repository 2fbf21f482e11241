"""The speed benchmark: `python backtests/speed [SUITE ...]` prints Markdown tables.

Each `time_SUITE.py` beside this file has `timings()`, which yields a `Timing` for each comparison
and text for figures that have no peer: a remark, or a row of a table of its own.
"""

import importlib
import sys
from pathlib import Path

from harness import Timing

HEADER = "| Work | Ours | Peer | Peer's time | Peer / ours | Target |\n|---|--:|---|--:|--:|--:|\n"

suites = sorted(path.stem.removeprefix("time_") for path in Path(__file__).parent.glob("time_*.py"))
if unknown := set(sys.argv[1:]) - set(suites):
    sys.exit(f"No suite called {', '.join(unknown)}. There are: {', '.join(suites)}")

for suite in sys.argv[1:] or suites:
    print(f"\n### {suite.capitalize()}\n")
    header, remarks = HEADER, []
    for figure in importlib.import_module(f"time_{suite}").timings():
        if isinstance(figure, Timing):
            print(header, figure, sep="", flush=True)
            header = ""
        elif figure.startswith("|"):
            print(figure, flush=True)
        else:
            remarks.append(f"- {figure}")
    print("", *remarks, sep="\n")
