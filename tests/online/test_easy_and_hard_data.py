import math

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.image import imread

from backtests import easy_and_hard_data as script
from portfolio.online import ABProd, AnytimeABProd


@pytest.mark.parametrize("rounds", [1000, 2000])
def test_every_column_of_figure_1(outside_data, rounds):
    reference = pd.read_csv(outside_data("reference/figure1.csv")).query("T == @rounds")
    assert len(reference) == 4
    for row in reference.to_dict("records"):
        best, regrets = script.figure1_regrets(row["setting"], rounds)
        ours = {"T": rounds, "setting": row["setting"], "best_expert_loss": best}
        ours |= {name: regret[-1] for name, regret in regrets.items()}
        assert list(ours) == list(row)
        assert ours == pytest.approx(row, abs=1e-6)


@pytest.mark.parametrize("setting", script.SETTINGS)
@pytest.mark.parametrize("rounds", [1_000, 10_000, 100_000])
@pytest.mark.parametrize("hard", [False, True], ids=["easy", "hard"])
def test_the_combination_keeps_up_with_b_on_easy_data_and_a_on_hard(setting, rounds, hard):
    experiment = script.SETTINGS[setting][2](rounds, hard)
    for a in experiment.a:
        for combiner, to_b in ((ABProd.tuned(rounds), 2 * math.log(2)), (AnytimeABProd(), 1.082)):
            player = experiment.combined(a, combiner)
            player.play(experiment.losses)
            report = player.report()
            assert report.held
            assert report.regret_to_b.max() <= to_b
            assert report.regret_to_a.max() <= 2 * math.sqrt(rounds * math.log(rounds))
            regret_of_b = report.losses_b.sum() - experiment.best[-1]
            if hard:
                assert regret_of_b > 0.15 * rounds
                assert np.sum(report.losses_b - report.losses_a) > report.bound_to_a[-1]
            else:
                assert regret_of_b < 20 * math.log(rounds)
            if setting != "bandit":  # a draw meets the bounds only in expectation
                assert np.all(np.cumsum(report.losses - report.losses_a) <= report.bound_to_a)
                assert np.all(np.cumsum(report.losses - report.losses_b) <= report.bound_to_b)


def test_the_command_writes_the_table_and_the_pictures(tmp_path, monkeypatch):
    monkeypatch.setattr(script, "HORIZONS", (500,))
    monkeypatch.setattr(script, "DRAWN_HORIZON", 500)
    out = tmp_path / "new" / "folder"
    result = CliRunner().invoke(script.main, ["--out", str(out), "--rounds", "300"])
    assert result.exit_code == 0, result.output
    assert result.stdout.count("| 500 |") == 8
    table = pd.read_csv(out / "figure1.csv")
    assert table[["T", "setting"]].to_numpy().tolist() == [[300, n] for n in (1, 2, 3, 4)]
    assert table["ftl"].tolist() == [149.75, 0.5, 0.5, 0.5]
    for name in ("figure1", "separation", *script.SETTINGS):
        assert imread(out / f"{name}.png").std() > 0.05


def test_the_command_refuses_bad_options(tmp_path):
    (tmp_path / "file").touch()
    for options, message in (
        (["--out", str(tmp_path), "--rounds", "1"], "--rounds"),
        (["--out", str(tmp_path / "file" / "below")], "cannot write"),
    ):
        result = CliRunner().invoke(script.main, options)
        assert result.exit_code == 2
        assert message in result.stderr
