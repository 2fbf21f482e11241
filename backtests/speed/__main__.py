"""The speed benchmark: `python backtests/speed [SUITE ...]` prints Markdown tables.

Each `time_SUITE.py` beside this file has `timings()`, which yields a `Timing` for each comparison
and a plain string for a figure that has no peer.
"""

import importlib
import sys
from pathlib import Path

from harness import Timing

suites = sorted(path.stem.removeprefix("time_") for path in Path(__file__).parent.glob("time_*.py"))
if unknown := set(sys.argv[1:]) - set(suites):
    sys.exit(f"No suite called {', '.join(unknown)}. There are: {', '.join(suites)}")

for suite in sys.argv[1:] or suites:
    print(f"\n### {suite.capitalize()}\n")
    print("| Work | Ours | Peer | Peer's time | Peer / ours | Target |\n|---|--:|---|--:|--:|--:|")
    remarks = []
    for figure in importlib.import_module(f"time_{suite}").timings():
        if isinstance(figure, Timing):
            print(figure, flush=True)
        else:
            remarks.append(f"- {figure}")
    print("", *remarks, sep="\n")
