import numpy as np
import pandas as pd

from portfolio.reports import charts


def drawn(chart, renderer=0):
    return chart.plot.renderers[renderer].data_source.data


def test_a_thinned_line_keeps_its_ends_and_its_extremes():
    line = np.random.default_rng(0).normal(size=300_001)
    line[[77_777, 123_456, 200_000]] = -50, 60, np.nan
    data = drawn(charts.line_chart(pd.DataFrame({"a": line}), "Title"))
    assert len(data["x"]) <= charts.MOST_POINTS + 2
    assert {0, 77_777, 123_456, 300_000} <= set(data["x"])
    np.testing.assert_allclose(data["y0"], line[data["x"].astype(int)], rtol=1e-6)


def test_wealth_beyond_single_precision_is_still_drawn():
    data = drawn(charts.line_chart(pd.DataFrame({"a": [1e-200, 0, 1e200]}), "Title", log=True))
    np.testing.assert_array_equal(data["y0"], [1e-200, np.nan, 1e200])


def test_weights_that_flip_every_row_are_averaged_not_sampled():
    flips = np.arange(801) % 2
    data = drawn(charts.area_chart(pd.DataFrame({"a": flips[1:], "b": flips[:-1]}), "Title"))
    assert set(data["y0"][:-2]) == {0.5}


def test_shading_covers_the_flagged_stretches():
    flags = pd.Series([False, True, True, False, False, True, True])
    chart = charts.shaded(charts.line_chart(flags.to_frame("a"), "Title"), flags, "Flagged")
    assert (drawn(chart, -1)["x0"].tolist(), drawn(chart, -1)["x1"].tolist()) == ([1, 5], [3, 6])


def test_no_bin_of_a_histogram_mixes_gains_and_losses():
    data = drawn(charts.histogram([-0.01, -1e-9, 0, 0.5, np.nan], "Title"))
    assert data["top"][data["right"] <= 0].sum() == data["top"][data["left"] >= 0].sum() == 2
