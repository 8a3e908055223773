"""Simulated customers whose true chance is known."""

import numpy as np
import pandas as pd
from scipy.special import expit

import evtools as ev

FLAT = ev.CostBenefit.campaign(revenue=50, cost=8)
OWN = ev.CostBenefit.campaign(revenue="value", cost="cost")
CHURN = ev.CostBenefit.churn(value=2000, incentive=50, contact=2, acceptance=0.2)


def customers(rows, seed):
    """The risk is z. The scores a and b each see it through noise of their own."""
    rng = np.random.default_rng(seed)
    z, first, second = rng.normal(size=(3, rows))
    chance = expit(z - 2)
    columns = {"id": np.arange(rows), "z": z, "chance": chance, "y": rng.random(rows) < chance}
    columns |= {"a": expit(z + 0.8 * first), "b": z + 0.8 * second, "noise": rng.random(rows)}
    return pd.DataFrame(columns).assign(value=rng.lognormal(3.7, 0.8, rows), cost=rng.uniform(3, 12, rows))
