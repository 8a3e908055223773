import matplotlib.pyplot as plt
import numpy as np
import pytest

import evtools as ev
from tests.legibility import assert_legible

NAMES = ["$a_b$ and $\\nonsense$", "_private", "<b>"]
CHARTS = {
    "calibration": lambda y, p, ax, label: ev.metrics.calibration(y, p).plot(ax, label=label),
    "net benefit": lambda y, p, ax, label: ev.metrics.plot_net_benefit(
        ev.metrics.net_benefit(y, p), ax, label=label
    ),
}


@pytest.mark.parametrize("own_axes", [False, True])
@pytest.mark.parametrize("chart", CHARTS)
def test_several_models_share_an_axis_legibly(chart, own_axes):
    p, luck = np.random.default_rng(0).random((2, 500))
    ax = plt.subplots()[1] if own_axes else None
    for power, name in enumerate(NAMES, 1):
        ax = CHARTS[chart](luck < p, p**power, ax, name)
    assert [text.get_text().split(":")[0] for text in ax.get_legend().get_texts()[:3]] == NAMES
    assert ax.get_title().startswith(NAMES[0])
    assert_legible(ax)


def test_the_title_of_a_decision_curve_states_where_the_model_helps():
    table = ev.metrics.net_benefit([1, 0, 0, 0], [0.6, 0.2, 0.2, 0.2])
    assert ev.metrics.plot_net_benefit(table).get_title().replace("\n", " ").endswith("21.0% to 60.0%")
    assert (
        ev.metrics.plot_net_benefit(ev.metrics.net_benefit([1, 0], [0.5, 0.5]))
        .get_title()
        .startswith("No model")
    )


@pytest.mark.parametrize("own_axes", [False, True])
def test_heat_maps_show_each_count_and_amount(own_axes):
    table = ev.ConfusionTable.from_labels(
        [NAMES[0]] * 3 + [NAMES[2]], [NAMES[0], NAMES[2], NAMES[2], NAMES[2]]
    )
    payoffs = ev.PayoffTable(
        {NAMES[0]: {NAMES[0]: 5, NAMES[2]: -1}, NAMES[2]: {NAMES[0]: -2000, NAMES[2]: 3}}
    )
    charts = {
        table.plot: ["1", "0", "2", "1"],
        payoffs.plot: ["5", "-1", "-2,000", "3"],
        lambda ax: payoffs.plot(ax, confusion=table): ["5", "0", "-4,000", "3"],
    }
    for draw, cells in charts.items():
        ax = draw(plt.subplots()[1] if own_axes else None)
        assert [text.get_text() for text in ax.texts] == cells
        assert [label.get_text() for label in ax.get_yticklabels()] == [NAMES[0], NAMES[2]]
        assert_legible(ax)


def test_a_heat_map_of_many_classes_stays_legible():
    y = np.arange(5000) % 200
    assert_legible(ev.ConfusionTable.from_labels(y, np.roll(y, 1)).plot())
