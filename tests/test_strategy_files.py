import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import portfolio as pf
from portfolio.cli.main import main
from tests.markets import table

ROOT = Path(__file__).parents[1]
FILES = sorted((ROOT / "strategies").glob("*.toml"))
SEATS = {
    "sixty_forty": ("STOCKS=60%,BONDS=40%", "ogd"),
    "permanent": ("bands", "hedge"),
    "risk_parity": ("risk-parity", "ensemble"),
    "momentum": ("STOCKS=60%,BONDS=40%", "allocate"),
}


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
@pytest.mark.parametrize("prices", [[], [str(ROOT / "data/prices.csv")]], ids=["simulated", "file"])
def test_each_file_runs_as_it_is_from_any_folder(path, prices, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(main, ["backtest", *prices, "--strategy", str(path), "--json"])
    assert done.exit_code == 0, done.output
    summary = json.loads(done.stdout)
    assert summary["certificate"]["held"]
    assert (summary["benchmark"].split(":")[0], summary["learner"].split(":")[0]) == SEATS[
        path.stem
    ]
    assert summary["accounts"]["learner"]["turnover"] > 0
    assert "solver" not in done.stderr


def test_momentum_holds_the_risers_and_otherwise_cash():
    rising, falling = np.linspace(1, 2, 130), np.linspace(2, 1, 130)
    policy = f"{ROOT / 'strategies/momentum.py'}:allocate"
    weights = pf.backtest(table(A=rising, B=falling, C=falling), policy, policy).next_weights
    assert weights.to_dict() == {"A": 0.5, "B": 0, "C": 0, "CASH": 0.5}
