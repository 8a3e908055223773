"""What `ev.decide` earns on rows that it has not seen, against the best single cutoff and against empulse.

    OPENBLAS_NUM_THREADS=1 python benchmarks/deciding.py [real] [fraud] [shapes] [forecasts] [budgets] [time]

Each part prints a table for docs/decide.md. The constants of the fit were chosen on other seeds and risk
curves than these.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

import evtools as ev

UNSEEN = 100_000


def table(headings, rows):
    print(f"\n| {' | '.join(headings)} |\n|---|{'--:|' * (len(headings) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def single_cutoff(data, scores, money, **limits):
    """The policy that `compare` advises."""
    curves = [ev.profit_curve("y", name, money, data=data) for name in scores]
    return ev.Policy.from_curve(max(curves, key=lambda curve: curve.best(**limits).total_profit), **limits)


def real_data():
    """Each data set's features, and its outcome with the four costs that empulse publishes for it."""
    from empulse import datasets

    credit = datasets.load_credit_scoring_pakdd(backend=pd)
    costs = {"tp": 0.0, "fp": credit.instance_costs["fp_cost"], "fn": 0.75 * credit.instance_costs["cl"]}
    yield "credit_scoring_pakdd", credit, costs
    bank = datasets.load_upsell_bank_telemarketing(backend=pd)
    missed = np.maximum(0.02463333 * 0.25 * bank.instance_costs["balance"], 1.0)
    yield "upsell_bank_telemarketing", bank, {"tp": 1.0, "fp": 1.0, "fn": missed}


def by_empulse(holdout, unseen, score):
    from empulse.models import CSThresholdClassifier
    from sklearn.base import BaseEstimator, ClassifierMixin

    class Given(ClassifierMixin, BaseEstimator):
        """A model that is trained already, and whose one feature is its probability."""

        def fit(self, X, y):
            self.classes_ = np.array([0, 1])
            return self

        def predict_proba(self, X):
            return np.column_stack([1 - X[:, 0], X[:, 0]])

        def predict(self, X):
            return (X[:, 0] > 0.5).astype(int)

    def costs(rows):
        return {f"{name}_cost": rows[name].to_numpy() for name in ("tp", "fp", "fn")}

    with warnings.catch_warnings(action="ignore"):
        model = CSThresholdClassifier(Given(), random_state=0)
        model.fit(holdout[[score]].to_numpy(), holdout["y"].to_numpy(), **costs(holdout))
        return model.predict(unseen[[score]].to_numpy(), **costs(unseen)) == 1


def real(rng, runs):
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    money, scores = ev.CostBenefit.from_costs(tp="tp", fp="fp", fn="fn"), ["logistic", "boosting"]
    for name, dataset, costs in real_data():
        features, y = pd.get_dummies(dataset.data).astype(float).fillna(0), np.asarray(dataset.target, int)
        trained = rng.random(len(y)) < 0.4
        models = (
            make_pipeline(StandardScaler(), LogisticRegression()),
            HistGradientBoostingClassifier(random_state=0),
        )
        data = pd.DataFrame({"y": y, **costs})
        for score, model in zip(scores, models, strict=True):
            data[score] = model.fit(features[trained], y[trained]).predict_proba(features)[:, 1]
        data = data[~trained]
        best_model = max(scores, key=lambda score: ev.rank("y", score, data=data).roc_auc)
        for size in (1000, 3000):
            totals = np.zeros(3)
            for _ in range(runs // 10):
                shuffled = data.sample(frac=1, random_state=rng)
                holdout, unseen = shuffled[:size], shuffled[size:]
                gain = np.where(unseen["y"], unseen["fn"] - unseen["tp"], -unseen["fp"])
                masks = (
                    ev.decide("y", scores, money, data=holdout, n_resamples=200).policy.select(unseen),
                    single_cutoff(holdout, scores, money).select(unseen),
                    by_empulse(holdout, unseen, best_model),
                )
                totals += [gain[mask].sum() - max(0, gain.sum()) for mask in masks]
            yield f"`{name}`", f"{size:,}", f"{totals[0] / totals[1]:.2f}x", f"{totals[0] / totals[2]:.3f}x"


def stairs(edges, heights):
    return lambda z: np.array(heights)[np.searchsorted(edges, ndtr(z))]


#: The risk and the score as functions of a normal number, and the chance that breaks even.
SHAPES = {
    "calibrated probabilities": (lambda z: expit(z - 1.5), lambda z: expit(z - 1.5), 0.25),
    "overconfident probabilities": (lambda z: expit(z - 2.2), lambda z: expit(2 * z - 1), 0.15),
    "points": (lambda z: 1 - np.exp(-np.exp(0.8 * z - 2)), lambda z: np.round(600 + 40 * z), 0.2),
    "risk rises with the square of the rank": (lambda z: 0.03 + 0.6 * ndtr(z) ** 2, ndtr, 0.3),
    "risk levels off": (lambda z: 0.5 * expit(2 * z - 1), np.exp, 0.2),
    "one step": (stairs([0.7], [0.08, 0.35]), ndtr, 0.2),
    "four steps": (stairs([0.3, 0.6, 0.85], [0.04, 0.12, 0.3, 0.55]), ndtr, 0.2),
    "worthless, losing a little": (lambda z: 0.1 + 0 * z, ndtr, 0.125),
    "worthless, losing much": (lambda z: 0.1 + 0 * z, ndtr, 0.2),
}


def shapes(rng, runs):
    everyone = rng.normal(size=UNSEEN)
    for name, (risk, score, break_even) in SHAPES.items():
        money = ev.CostBenefit(tp=1 - break_even, fp=-break_even)
        unseen, gain, cells = {"s": score(everyone)}, risk(everyone) - break_even, []
        for size in (1000, 3000):
            lost, nobody = np.zeros(2), 0
            for _ in range(runs):
                z = rng.normal(size=size)
                holdout = {"y": rng.random(size) < risk(z), "s": score(z)}
                stated = ev.Score("s", "high")
                policy = ev.decide("y", stated, money, data=holdout, n_resamples=100).policy
                cutoffs = policy.cutoff, ev.profit_curve("y", stated, money, data=holdout).best()
                lost += [gain[gain > 0].sum() - gain[each.select(unseen["s"])].sum() for each in cutoffs]
                nobody += not policy.cutoff.targeted
            cells.append(
                f"{lost[0] / lost[1]:.2f}x" + ("" if gain.max() > 0 else f", nobody in {nobody / runs:.0%}")
            )
        yield name, *cells


def customers(rng, size, slope=1.0):
    """With five models that each see the risk through noise, and a value that is log-normal."""
    z = rng.normal(size=size)
    chance, value = expit(slope * z - 2), rng.lognormal(3.7, 0.8, size)
    scores = {f"s{model}": expit(z + rng.normal(size=size) * 0.8 - 1) for model in range(5)}
    y = rng.random(size) < chance
    return {
        "y": y,
        "chance": chance,
        "value": value,
        "gift": y * value,
        "cost": rng.uniform(3, 12, size),
        **scores,
    }


FLAT, OWN = ev.CostBenefit.campaign(revenue=50, cost=8), ev.CostBenefit.campaign(revenue="value", cost="cost")
CASES = {
    "one score, the same money for all": (1, FLAT, {}),
    "two scores": (2, FLAT, {}),
    "five scores": (5, FLAT, {}),
    "two scores, own money": (2, OWN, {}),
    "the same under a budget": (2, OWN, {"budget": UNSEEN * 0.7}),
    "five scores under a capacity": (5, FLAT, {"capacity": UNSEEN / 10}),
    "a gift that is known afterwards": (2, ev.CostBenefit.campaign(revenue="gift", cost=8), {}),
}


def forecasts(rng, runs):
    unseen = customers(rng, UNSEEN)
    for name, (models, money, limits) in CASES.items():
        gain, cells = money.value_of_targeting(unseen["chance"], unseen | {"gift": unseen["value"]}), []
        for size in (1000, 3000):
            found = []
            for _ in range(runs):
                scores = [f"s{model}" for model in range(models)]
                decision = ev.decide(
                    "y",
                    scores,
                    money,
                    data=customers(rng, size),
                    population=UNSEEN,
                    n_resamples=400,
                    **limits,
                )
                estimate, truth = (
                    decision.forecast.incremental_profit,
                    gain[decision.policy.select(unseen)].sum(),
                )
                found.append((estimate.value, truth, estimate.low <= truth <= estimate.high))
            value, truth, covered = np.array(found).T
            error = (value - truth).std() / runs**0.5 / truth.mean()
            cells += [f"{value.mean() / truth.mean() - 1:+.1%} ± {error:.1%}", f"{covered.mean():.1%}"]
        yield name, *cells


def budgets(rng, runs):
    """How often a churn campaign's real spend is over 5% above its budget, and how much of that it spends."""
    offer = ev.CostBenefit.churn(value=400, incentive=50, contact=2, acceptance=0.2)
    for size, population, budget in ((1000, 2000, 2000), (1000, 50_000, 50_000), (3000, 5000, 20_000)):
        spent = []
        for _ in range(runs):
            holdout, new = customers(rng, size, 2.0), customers(rng, population, 2.0)
            bill = 2 + 50 * (~new["y"] | (rng.random(population) < 0.2))
            sample = {"data": holdout, "population": population}
            policies = (
                ev.decide("y", "s0", offer, **sample, budget=budget, n_resamples=100).policy,
                ev.Policy.from_curve(ev.profit_curve("y", "s0", offer, **sample), budget=budget),
            )
            spent.append([bill[policy.select(new)].sum() / budget for policy in policies])
        cells = [f"{(each > 1.05).mean():.1%} ({each.mean():.0%})" for each in np.array(spent).T]
        yield f"{size:,}, {population:,}, {budget:,}", *cells


def fraud(rng, runs):
    """The classifier against empulse's, where a missed fraud loses its amount and a check costs 10."""
    from empulse.models import CSThresholdClassifier
    from sklearn.linear_model import LogisticRegression

    from evtools.sklearn import ProfitCutoffClassifier

    money, totals = ev.CostBenefit.campaign(revenue="amount", cost=10), np.zeros(3)
    for _ in range(max(1, runs // 30)):
        X, amount = rng.normal(size=(40_000, 3)), rng.lognormal(4, 1.3, 40_000)
        y = (rng.random(40_000) < expit(X @ [1.0, 0.7, 0.3] - 4)).astype(int)
        train, test = slice(10_000), slice(10_000, None)
        ours = ProfitCutoffClassifier(LogisticRegression(), money).fit(
            X[train], y[train], amount=amount[train]
        )
        costs = {"tp_cost": 10.0, "fp_cost": 10.0}
        with warnings.catch_warnings(action="ignore"):
            theirs = CSThresholdClassifier(LogisticRegression()).fit(
                X[train], y[train], **costs, fn_cost=amount[train]
            )
        decisions = (
            ours.predict(X[test], amount=amount[test]),
            ours.predict(X[test]),
            theirs.predict(X[test], **costs, fn_cost=amount[test]),
        )
        totals += [each @ (y[test] * amount[test] - 10) for each in decisions]
    yield "simulated fraud", f"{totals[0] / totals[1]:.2f}x", f"{totals[0] / totals[2]:.3f}x"


def timing(rng, _runs):
    data = customers(rng, 1_000_000)
    for name, money, limits in (
        ("the same money for all", FLAT, {}),
        ("own money", OWN, {}),
        ("under a budget", OWN, {"budget": 7e5}),
    ):
        seconds = {}
        for job in (ev.decide, ev.compare) * 4:
            start = time.perf_counter()
            repr(job("y", ["s0", "s1"], money, data=data, **limits).forecast)
            seconds[job] = min(seconds.get(job, np.inf), time.perf_counter() - start)
        yield name, f"{seconds[ev.decide]:.2f} s", f"{seconds[ev.decide] / seconds[ev.compare]:.1f}x"


PARTS = {
    "real": (real, ["data set", "holdout", "against the best single cutoff", "against empulse"]),
    "fraud": (fraud, ["the classifier, given amounts", "against its threshold", "against empulse"]),
    "shapes": (shapes, ["score", "1,000 rows", "3,000 rows"]),
    "forecasts": (forecasts, ["case", "bias, 1,000 rows", "coverage", "bias, 3,000 rows", "coverage"]),
    "budgets": (budgets, ["holdout, customers, budget", "`decide`", "`Policy.from_curve`"]),
    "time": (timing, ["1M rows, two scores", "`decide`", "against `compare`"]),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--runs", type=int, default=300)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="empulse")
    for part in options.parts:
        job, headings = PARTS[part]
        table(headings, job(np.random.default_rng(options.seed), options.runs))
