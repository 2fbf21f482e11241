import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

import portfolio as pf
from portfolio.cli.main import main
from tests.studies.inputs import walk


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    walk().to_csv("prices.csv")
    return tmp_path


def run(words):
    return CliRunner().invoke(main, ["compare", "prices.csv", *words.split()])


def test_the_command_prints_what_python_gives(folder):
    done = run("--benchmark A=60,B=40 --learner ogd,eg:eta=1,2 --learner C=100 --out out")
    learners = ["ogd", pf.EG(eta=1), pf.EG(eta=2), {"C": 1}]
    assert done.stdout == f"{pf.compare(walk(), {'A': 60, 'B': 40}, learners)}\n"
    written = sorted(file.name for file in (folder / "out").iterdir())
    assert written == ["comparison.csv", "report.html", "summary.json", "wealth.csv"]


def test_the_manual_shows_real_output(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    manual = Path("docs/studies.md").read_text(encoding="utf-8")
    shown = re.findall(r"```sh\nportfolio (.*)\n```\n\n```text\n([^`]*)```", manual)
    assert len(shown) == 2
    for command, output in shown:
        assert CliRunner().invoke(main, command.split()).stdout == output


def test_flags_override_a_strategy_file(folder):
    (folder / "mine.toml").write_text('learner = "hedge"\nfloor = 0.5\ncost_bps = 20')
    summary = json.loads(run("--strategy mine.toml --floor 80% --floor 0.9 --json").stdout)
    assert [entry["entry"] for entry in summary["entries"]] == ["floor 0.8", "floor 0.9"]
    assert (summary["settings"]["learner"]["name"], summary["settings"]["cost_bps"]) == (
        "hedge",
        20,
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [("--learner ogd,olmr", "Did you mean 'olmar'"), ("--cost-bps 0,10", "a sweep can vary it")],
)
def test_bad_input_is_one_message(words, message):
    done = run(words)
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr and done.stderr.count("\n") == 1


def test_results_are_printed_even_if_they_cannot_be_saved(folder):
    (folder / "mine.py").write_text("def f(history):\n    open('wealth.csv', 'w').close()")
    done = run("--learner mine.py:f --rebalance yearly --workers 1 --out . --no-report")
    assert done.exit_code == 2 and "wealth.csv exists" in done.stderr and "Guarded" in done.stdout


def test_the_results_say_how_the_prices_were_read(folder):
    assert "The report is" in run("--learner ogd,eg --end 2020-12-31 --out out").stderr
    summary = json.loads((folder / "out/summary.json").read_text())
    assert summary["read_with"] == {"prices": ["prices.csv"], "end": "2020-12-31"}
    assert "prices.csv" in (folder / "out/report.html").read_text("utf-8")
