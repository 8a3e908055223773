"""Every kind of result prints, and shows in a notebook."""

import inspect
import re
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import evtools as ev
from tests import api_reference

P, LUCK, ARM = np.random.default_rng(0).random((3, 400))
DATA = pd.DataFrame({"y": LUCK < P, "<p>": P, "q": P + ARM, "arm": ARM < 0.5, "id": range(400)})
OFFER = ev.CostBenefit.campaign(revenue=10, cost=4)


@pytest.fixture(scope="module")
def results():
    sample = {"y_true": "y", "y_score": "<p>", "data": DATA}
    curve, trial = (
        ev.profit_curve(**sample, cost_benefit=OFFER),
        ev.uplift_curve("y", "arm", "<p>", data=DATA),
    )
    comparison, policy = ev.compare("y", ["<p>", "q"], OFFER, data=DATA), ev.Policy.from_curve(curve)
    calibration = ev.metrics.calibration(**sample, cost_benefit=OFFER)
    unsure = ev.CostBenefit(tp=stats.uniform(1, 9), fp=-1)
    return [
        *(OFFER, unsure, ev.Score("<p>", "low"), ev.ExpectedValue("<p>", OFFER), ev.Mixture([(1, 0)])),
        *(ev.Rules(exclude="<p>"), ev.Cap(customers={"<p>": 1}, by="<p>")),
        *(curve, curve.ranking, curve.best(), curve.best().confusion, *curve.baselines.values()),
        *(curve.forecast(), curve.forecast(budget=0), curve.forecast().profit, curve.sensitivity()),
        *(comparison, comparison.value_of_data(with_data="<p>", without="q", price=1)),
        *(
            policy,
            policy.review(DATA, "y", period="arm"),
            policy.target(DATA, id="id", control=0.1),
            ev.expected_max_profit(**sample, cost_benefit=unsure),
        ),
        ev.decide("y", ["<p>", "q"], OFFER, data=DATA),
        *(trial, trial.best(), trial.forecast(), ev.allocate({"<p>": P}, 1, budget=5)),
        *(calibration, calibration.trust, ev.metrics.isotonic(**sample), ev.metrics.classification(**sample)),
        *(ev.metrics.roc_auc(**sample), ev.metrics.roc_auc_difference(**sample, other_score="q")),
        *(ev.metrics.regression("q", "<p>", data=DATA), ev.segment(DATA[["y", "<p>"]], "y")),
        *(ev.ConfusionTable.from_labels(["<p>", "b"], ["<p>", "<p>"]), ev.PayoffTable({"<p>": {"b": 1}})),
    ]


def test_no_public_class_is_left_out(results):
    public = [getattr(module, name) for module in (ev, ev.metrics) for name in module.__all__]
    classes = {each for each in public if inspect.isclass(each)} - {ev.InputError}
    assert classes <= set(map(type, results))


def test_every_result_prints_and_shows_with_names_as_text(results):
    for result in results:
        assert "object at 0x" not in repr(result)
        if hasattr(result, "_repr_html_"):
            html = result._repr_html_()
            assert "<table" in html
            assert html.count("<p>") == html.count("</p>")


def test_tab_completion_offers_only_what_the_reference_lists(results):
    for result in results:
        if isinstance(result, pd.Series):  # a scorecard has all that pandas documents
            continue
        listed = {name for found in api_reference.members(type(result)) for name in found}
        assert {name for name in dir(result) if not name.startswith("_")} <= listed, type(result)
    assert not {"gains", "findings", "named"} & set(dir(results[5]))


def test_every_signature_can_be_read_in_help():
    for name in api_reference.names():
        thing = resolve_name(f"evtools.{name}")
        shown = api_reference.members(thing)[1] if inspect.isclass(thing) else []
        for each in (thing, *(getattr(thing, member) for member in shown)):
            if callable(each) and each is not ev.InputError:
                assert not re.search(r"numpy\.|typing\.|evtools\.", str(inspect.signature(each))), (
                    name,
                    each,
                )


def test_an_estimate_is_its_value_as_a_number():
    estimate = ev.Estimate(1234.5, 1000.0, 1500.0)
    assert (float(estimate), f"{estimate:,.2f}", f"{estimate}") == (1234.5, "1,234.50", repr(estimate))
