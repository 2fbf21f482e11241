import numpy as np
import pandas as pd
import pytest

import portfolio as pf
from tests.markets import random_prices

PRICES = random_prices(50, 3)[["C", "A", "B"]]


def test_a_function_sees_each_row_once_and_none_after_it():
    histories = []
    pf.backtest(PRICES, lambda history: histories.append(history) or {"A": 1})
    assert len(histories) == len(PRICES)
    for row, history in enumerate(histories):
        pd.testing.assert_frame_equal(history, PRICES.iloc[: row + 1])


@pytest.mark.parametrize(
    "answer",
    [
        {"A": 60, "C": 40},
        [0.4, 0.6, -1e-17],
        pd.DataFrame([{"A": 0.6, "B": 0, "C": 0.4}]),
        np.array([40, 60, 0]),
        pd.Series({"A": 0.6, "C": 0.4}),
        pd.Series({"C": 0.4, "A": 0.6, "B": 0}),
    ],
)
def test_every_form_of_answer_equals_the_fixed_weights(answer):
    result, fixed = (pf.backtest(PRICES, each) for each in (lambda _: answer, {"A": 60, "C": 40}))
    pd.testing.assert_frame_equal(result.wealth, fixed.wealth, rtol=1e-12)
    pd.testing.assert_frame_equal(result.weights, fixed.weights, rtol=1e-12)


def test_a_benchmark_that_warms_up_delays_the_start():
    result = pf.backtest(PRICES, lambda history: {"A": 1} if len(history) > 20 else None)
    assert result.wealth.index[0] == PRICES.index[20]


def test_a_function_may_move_to_cash_at_any_time():
    result = pf.backtest(PRICES, {"A": 1}, lambda past: {"CASH" if len(past) > 30 else "A": 1})
    assert result.wealth.learner.iloc[31:].nunique() == 1
    assert result.weights.CASH.iloc[-1] > 0


def test_a_function_cannot_rewrite_the_prices():
    def vandal(history):
        history.to_numpy()[:] = 1

    with pytest.raises(pf.StrategyError, match="vandal failed on 2020-01-01.*read-only"):
        pf.backtest(PRICES, learner=vandal)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda _: {"Z": 1}, "on 2020-01-01: Z is not among the prices"),
        (lambda _: [1], "expected weights by asset, 3 numbers or None"),
        (lambda _: "A", "expected weights by asset"),
        (lambda _: {"A": 2, "B": -1}, "B has the weight -1"),
        (lambda past: past.iloc[[0, 0]], "expected weights by asset"),
        (lambda _: pd.Series([1.5, -0.5], ["A", "A"]), "named twice"),
        (lambda _: {}, "sum to 0"),
        (lambda past: past.iloc[-5], "failed on 2020-01-01: IndexError.*test_function.py, line"),
    ],
)
def test_bad_answers_are_named(function, message):
    with pytest.raises(pf.StrategyError, match=message):
        pf.backtest(PRICES, learner=function)


def test_a_function_in_a_file(tmp_path):
    (tmp_path / "random.py").write_text(
        "import random\ndef pick(_):\n    return {random.choice('A'): 1}"
    )
    result = pf.backtest(PRICES, f"{tmp_path}/random.py:pick")
    assert result.initial_weights.A == 1
    with pytest.raises(pf.StrategyError, match="no function 'pik'. Did you mean 'pick'"):
        pf.backtest(PRICES, f"{tmp_path}/random.py:pik")
