"""A user's Matplotlib settings spoil no chart, and no chart changes them."""

import io

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.text import Text

import evtools as ev
from evtools.cli.campaign import save_chart
from tests.legibility import assert_legible

UNUSUAL = [
    "dark_background",
    {
        "text.usetex": True,
        "savefig.bbox": "tight",
        "savefig.facecolor": "black",
        "savefig.dpi": 30,
        "font.family": "serif",
        "font.size": 20,
        "axes.titlelocation": "left",
        "axes.xmargin": 0.3,
        "xtick.minor.visible": True,
        "svg.image_inline": False,
        "figure.autolayout": True,
    },
]

RNG = np.random.default_rng(0)
Y = RNG.random(600) < 0.3
DATA = {"x": Y + RNG.normal(size=600), "plan": np.where(RNG.random(600) < 0.3 + 0.4 * Y, "a_1", "50% & b")}
CURVE = ev.profit_curve(Y, DATA["x"], ev.CostBenefit.campaign(revenue=10, cost=3))
CLASSES = np.arange(200) % 20
CHARTS = {
    "profit": lambda ax: CURVE.plot(ax, budget=400),
    "roc": CURVE.plot_roc,
    "tornado": lambda ax: CURVE.sensitivity({"cost": (1, 4), "revenue": (9, 11)}).plot(ax),
    "uplift": lambda ax: ev.uplift_curve(Y, CLASSES.repeat(3) % 2, DATA["x"], 10, 1).plot_bins(ax),
    "colour bar": lambda ax: ev.ConfusionTable.from_labels(CLASSES, np.roll(CLASSES, 1)).plot(ax),
    "tree": lambda ax: ev.segment(DATA, Y).plot(ax),
    "regions": lambda ax: ev.segment(DATA, Y).plot_regions(ax),
    "attributes": lambda ax: ev.plot_attributes(ev.rank_attributes(DATA, Y), ax),
}


@pytest.mark.parametrize(
    "save",
    [
        lambda path: save_chart(CHARTS["profit"], path / "chart.png"),
        lambda path: ev.write_report(CURVE, path / "report.html"),
    ],
    ids=["chart", "report"],
)
def test_a_saved_file_is_the_same_under_any_settings(save, tmp_path):
    save(tmp_path)
    (saved,) = tmp_path.iterdir()
    plain = saved.read_bytes()
    saved.unlink()
    with mpl.style.context([*UNUSUAL, {"savefig.transparent": True, "path.sketch": (1, 100, 2)}]):
        settings = dict(mpl.rcParams)
        save(tmp_path)
        assert dict(mpl.rcParams) == settings
    assert saved.read_bytes() == plain


@pytest.mark.parametrize("own_axes", [False, True])
@pytest.mark.parametrize("chart", CHARTS)
def test_every_word_stands_out_from_what_is_behind_it_and_needs_no_tex(chart, own_axes):
    with mpl.style.context(UNUSUAL):
        settings = dict(mpl.rcParams)
        ax = CHARTS[chart](plt.subplots(figsize=(9.6, 5.4), layout="constrained")[1] if own_axes else None)
        assert dict(mpl.rcParams) == settings
        saved = io.BytesIO()
        ax.figure.savefig(saved, dpi=100, bbox_inches=ax.figure.bbox_inches)
    saved.seek(0)
    brightness = plt.imread(saved)[::-1, :, :3].mean(axis=2)
    hidden = {tick.label1 for axis in (ax.xaxis, ax.yaxis) for tick in axis.get_minor_ticks()}
    for text in ax.findobj(lambda each: isinstance(each, Text) and each.get_visible() and each not in hidden):
        left, bottom, right, top = text.get_window_extent().extents.astype(int).clip(0)
        behind = brightness[bottom:top, left:right]
        if text.get_text() and behind.size:
            assert not text.get_usetex()
            assert abs(np.mean(to_rgb(text.get_color())) - np.median(behind)) > 0.3, text


def test_a_chart_of_its_own_is_legible_in_a_dark_style():
    with mpl.style.context("dark_background"):
        assert_legible(CURVE.plot())
