"""Random campaigns with rules, and the same problem written out for SciPy and for a brute force."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, linprog, milp

import evtools as ev
from evtools.decision.limits import Limits
from evtools.planning.audience import read_audience
from evtools.planning.plan import Candidates, best_plan

OFFERS = ["mail", "call", "visit"]


class Case(NamedTuple):
    value: np.ndarray
    spend: np.ndarray
    chance: np.ndarray
    data: dict
    limits: Limits

    def plan(self, **others):
        candidates = Candidates(self.value, self.spend, OFFERS[: len(self.value)], self.chance, **others)
        return best_plan(candidates, read_audience(self.limits.rules, self.data), self.limits)

    def shuffled(self, order):
        data = {name: column[order] for name, column in self.data.items()}
        return Case(self.value[:, order], self.spend[:, order], self.chance[order], data, self.limits)


def customers(rng, size, offers, shape="smooth", regions=3):
    chance = rng.beta(1, 4, size)
    worth = rng.lognormal(3.5, 2.0 if shape == "skewed" else 0.6, size)
    spend = np.array([1.0, 4.0, 9.0])[:offers, None] * np.ones(size)
    effect = np.array([0.4, 0.8, 1.2])[:offers, None] * np.ones(size)
    if shape == "stepped":
        chance, worth = np.ceil(chance * 6) / 8, 40.0
    else:
        spend = np.round(spend * rng.lognormal(0, 1.5 if shape == "skewed" else 0.3, spend.shape), 2)
        effect *= rng.uniform(0.5, 1.5, effect.shape)
    data = {
        "out": rng.random(size) < 0.05,
        "vip": np.zeros(size, dtype=bool),
        "home": rng.integers(max(2, int(size * 0.8)), size=size),
        "region": rng.integers(regions, size=size),
    }
    return chance * worth * effect - spend, spend, chance, data


def random_case(seed, size, shape="smooth"):
    """Any mix of rules, some of which clash."""
    rng = np.random.default_rng(seed)
    offers = int(rng.integers(1, 4))
    value, spend, chance, data = customers(rng, size, offers, shape)
    data["vip"][rng.choice(size, 1 + size // 60, replace=False)] = True
    if size > 30:
        data["home"][data["vip"]] = 10 * size + np.arange(data["vip"].sum())

    def maybe(given, chance=0.5):
        return given if rng.random() < chance else None

    caps = [
        maybe(
            ev.Cap(customers={n: int(rng.integers(size // 30, size // 4 + 2)) for n in range(3)}, by="region")
        ),
        maybe(ev.Cap(spend=round(size * rng.uniform(0.1, 0.6), 1), by="region"), 0.3),
        maybe(ev.Cap(customers=int(rng.integers(size // 5 + 2)), offer=OFFERS[offers - 1])),
    ]
    rules = ev.Rules(
        exclude=maybe("out"),
        always=maybe("vip"),
        one_per=maybe("home"),
        caps=[cap for cap in caps if cap],
        fixed_cost=maybe(round(size * rng.uniform(0, 0.3), 1), 0.3),
        min_roi=maybe(rng.uniform(0.5, 6), 0.3),
        max_missed_rate=maybe(chance.mean() * rng.uniform(0.6, 1.1), 0.25),
    )
    budget, capacity = maybe(round(size * rng.uniform(0.1, 1.5), 1), 0.7), maybe(1 + size // 3, 0.3)
    return Case(value, spend, chance, data, Limits.of(budget, capacity, None, rules))


def dozen_caps(seed, size, shape="smooth"):
    """Three offers, a budget, households and twelve caps."""
    rng = np.random.default_rng(seed)
    value, spend, chance, data = customers(rng, size, 3, shape, regions=10)
    caps = [
        ev.Cap(customers={n: int(size * rng.uniform(0.01, 0.04)) for n in range(10)}, by="region"),
        ev.Cap(customers=size // 25, offer="call"),
        ev.Cap(spend=size * 0.25, offer="visit"),
    ]
    rules = ev.Rules(exclude="out", one_per="home", caps=caps)
    return Case(value, spend, chance, data, Limits.of(size * 0.55, rules=rules))


def written_out(case):
    """The rows and the limits of ``rows @ x <= limits``, for a campaign that pays its fixed cost."""
    value, spend, chance, data, limits = case
    rules, (offers, size), ones = limits.rules, value.shape, np.ones(value.shape)
    rows = [(spend, limits.budget - rules.fixed_cost), (ones, limits.capacity)]
    for cap in rules.caps:
        usage = ones if cap.spend is None else spend
        if cap.offer:
            usage = usage * (np.array(OFFERS[:offers]) == cap.offer)[:, None]
        most = cap.customers if cap.spend is None else cap.spend
        for n in np.unique(data["region"]) if cap.by else [None]:
            inside = True if n is None else data["region"] == n
            rows.append((usage * inside, most[str(n)] if isinstance(most, dict) else most))
    if rules.min_roi is not None:
        rows.append((rules.min_roi * spend - value, -rules.fixed_cost * (1 + rules.min_roi)))
    if rules.max_missed_rate is not None:
        rows.append((ones * (rules.max_missed_rate - chance), rules.max_missed_rate * size - chance.sum()))
    rows = [(usage, most) for usage, most in rows if most < np.inf]

    out = data["out"] & bool(rules.exclude)
    vip = data["vip"] & bool(rules.always) & ~out
    each = sparse.hstack([sparse.eye_array(size)] * offers, format="csr")
    homes = np.unique(data["home"], return_inverse=True)[1] if rules.one_per else np.arange(size)
    in_home = sparse.csr_array((np.ones(size), (homes, np.arange(size)))) @ each
    shared = sparse.csr_array(np.array([usage.ravel() for usage, _ in rows]).reshape(-1, value.size))
    most = [[most for _, most in rows], np.ones(in_home.shape[0]), np.zeros(out.sum()), -np.ones(vip.sum())]
    return sparse.vstack([shared, in_home, each[out], -each[vip]], format="csr"), np.concatenate(most)


def nobody_is_allowed(case):
    rules = case.limits.rules
    forced = case.data["vip"] & ~(case.data["out"] & bool(rules.exclude)) & bool(rules.always)
    return not forced.any() and (rules.max_missed_rate is None or case.chance.mean() <= rules.max_missed_rate)


def _or_nobody(case, gross):
    gains = [] if gross is None else [gross - case.limits.rules.fixed_cost]
    return max([*gains, 0.0] if nobody_is_allowed(case) else gains, default=None)


def keeps_the_rules(case, plan):
    if not len(plan.rows):
        return nobody_is_allowed(case)
    taken = np.zeros(case.value.shape)
    taken[plan.offers, plan.rows] = plan.shares
    rows, most = written_out(case)
    return bool((rows @ taken.ravel() <= most + 1e-10 * (1 + np.abs(most))).all())


def by_brute_force(case):
    offers, size = case.value.shape
    choices = np.array(list(itertools.product(range(offers + 1), repeat=size)))
    taken = np.hstack([choices == offer for offer in range(offers)]).astype(float)
    rows, most = written_out(case)
    gains = (taken @ case.value.ravel())[(taken @ rows.T.toarray() <= most + 1e-10).all(axis=1)]
    return _or_nobody(case, gains.max() if len(gains) else None)


def by_milp(case):
    rows, most = written_out(case)
    found = milp(
        -case.value.ravel(),
        integrality=np.ones(case.value.size),
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(rows, ub=most),
        options={"mip_rel_gap": 0},
    )
    return _or_nobody(case, None if found.x is None else -found.fun)


def by_linprog(case):
    rows, most = written_out(case)
    found = linprog(-case.value.ravel(), A_ub=rows, b_ub=most, bounds=(0, 1), method="highs-ipm")
    return _or_nobody(case, None if found.status else -found.fun)
