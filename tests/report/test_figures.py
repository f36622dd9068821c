import matplotlib as mpl
import numpy as np
import pytest

from fairness.report.figures import PANELS, figure
from fairness.runtime.errors import ConfigError
from tests.report.stored import INF, compared, stored, whole_run


@pytest.fixture(scope="module")
def run():
    return whole_run(["$x$", "b"], ["live"], ["mf"], side=4)


def texts(artist):
    return [text.get_text() for text in artist.findobj(mpl.text.Text)]


@pytest.mark.parametrize("name", sorted(PANELS.keys() - {"offers"}))  # See the tests of offers.
def test_each_figure_is_drawn_from_data_and_is_none_without(run, name):
    settings = dict(mpl.rcParams.copy())
    assert figure(name, run).axes
    assert figure(name, stored()) is None
    assert mpl.rcParams["svg.fonttype"] == settings["svg.fonttype"]
    assert mpl.rcParams["text.parse_math"] == settings["text.parse_math"]


def test_a_selection_narrows_a_figure(run):
    drawn = figure("kl_by_group", run, metric="parity_kl", recommender="mf", group="b")
    assert len(drawn.axes) == 1
    assert "b" in texts(drawn)
    assert "$x$" not in texts(drawn)
    assert figure("kl_by_group", run, group="nobody") is None
    with pytest.raises(ConfigError, match="Cannot select by colour"):
        figure("kl_by_group", run, colour="red")


def test_a_name_is_not_read_as_mathematics_when_the_caller_draws_the_figure(run):
    drawn = figure("delivered_ads", run)
    assert drawn._repr_png_().startswith(b"\x89PNG")
    names = [text for text in drawn.findobj(mpl.text.Text) if "$" in text.get_text()]
    assert [(text.get_text(), text.get_parse_math()) for text in names] == [("$x$", False)]


def test_the_interval_and_the_limit_are_drawn_where_the_true_value_is():
    row = compared("popularity_kl", 0.5, baseline=0.2, margin=0.1, limit=0.05, recommender="live")
    (ax,) = figure("kl_by_group", stored([row])).axes
    assert ax.collections[0].get_segments()[0][:, 0] == pytest.approx([0.2, 0.4])
    assert [line.get_xdata()[0] for line in ax.lines] == pytest.approx([0.2, 0.05, 0.5])


def test_revenue_keeps_an_infinite_k_and_leaves_out_parity_limits():
    key = {"metric": "expected_revenue", "topic": "tea", "digits": 2}
    rows = [{**key, "k": k, "value": value} for k, value in ((INF, 130), (0, 100), (2, 110))]
    (ax,) = figure("revenue", stored([*rows, {**key, "k": 2, "epsilon": 0, "value": 105}])).axes
    assert list(ax.lines[0].get_ydata()) == [100, 110, 130]
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["0", "2", "∞"]


def test_a_missed_night_breaks_the_trend(run):
    values = figure("trend", run, campaign="loans", group="$x$").axes[0].lines[0].get_ydata()
    assert list(np.isnan(values)) == [False, False, False, False, True, False, False]
