"""Simulated customers whose scores are true chances, and policies for them."""

import numpy as np
import pandas as pd

import evtools as ev

OFFER = ev.CostBenefit.campaign(revenue=60, cost=6)
UNEVEN = ev.CostBenefit.campaign(revenue="amount", cost=6)
CHURN = ev.CostBenefit.churn(value=200, incentive=10, contact=1, acceptance=0.4)
CREDIT = ev.CostBenefit.credit(amount="amount", margin=0.08, loss_given_default=0.6)


def customers(seed, size=4000, periods=1, factor=1.0):
    rng = np.random.default_rng([20, seed])
    p = 1 / (1 + np.exp(2.4 - 1.1 * rng.standard_normal(size)))
    columns = {"id": np.arange(size), "p": p, "y": (rng.random(size) < factor * p).astype(int)}
    columns |= {"amount": rng.integers(20, 120, size), "month": np.arange(size) % periods + 1}
    return pd.DataFrame(columns).assign(region=rng.choice(["<N>", "S"], size))


def policy_of(money=OFFER, fitted=False, **limits):
    if fitted:
        return ev.decide("y", "p", money, data=customers(0), **limits).policy
    return ev.Policy.from_curve(ev.profit_curve("y", "p", money, data=customers(0)), **limits)
