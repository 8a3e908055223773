"""Scoring and choosing a cutoff inside scikit-learn."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RepeatedKFold,
    TimeSeriesSplit,
    TunedThresholdClassifierCV,
    cross_val_predict,
    cross_validate,
)
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import evtools as ev
from evtools.sklearn import ProfitCutoffClassifier, profit_scorer

RNG = np.random.default_rng(0)
Y = (RNG.random(300) < 0.3).astype(int)
X, GIFT, WEIGHT = Y[:, None] + RNG.normal(size=(300, 2)), RNG.lognormal(2, 1, 300), RNG.uniform(0.5, 2, 300)
FOLDS = KFold(3, shuffle=True, random_state=0)
FLAT, BY_ROW = ev.CostBenefit.campaign(revenue=10, cost=2), ev.CostBenefit.campaign(revenue="gift", cost=2)


@pytest.fixture
def _routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


class FirstColumn(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return np.asarray(X)[:, 0]


def brute_force(y, score, gift, weight):
    gains = weight * (y * gift - 2)
    return max(0, *(gains[score >= threshold].sum() for threshold in score)) / weight.sum()


@pytest.mark.usefixtures("_routing")
def test_values_follow_their_rows_through_the_sort():
    y, scores, money = [0, 1, 1], [[0.1], [0.9], [0.5]], ev.CostBenefit(tp="value")
    model = FirstColumn().fit(scores, y)
    scorers = [profit_scorer(money, capacity=top, population=3) for top in (1, 2, 3)]
    assert [3 * scorer(model, scores, y, value=[1, 100, 10]) for scorer in scorers] == pytest.approx(
        [100, 110, 110]
    )


@pytest.mark.usefixtures("_routing")
def test_values_and_weights_follow_their_rows_through_every_split():
    expected = [brute_force(Y[test], X[test, 0], GIFT[test], WEIGHT[test]) for _, test in FOLDS.split(X)]
    metadata, scorer = {"gift": GIFT, "sample_weight": WEIGHT}, profit_scorer(BY_ROW)
    result = cross_validate(FirstColumn(), X, Y, cv=FOLDS, scoring={"profit": scorer}, params=metadata)
    assert result["test_profit"] == pytest.approx(expected)
    search = GridSearchCV(FirstColumn(), {}, cv=FOLDS, scoring=scorer).fit(X, Y, **metadata)
    assert search.best_score_ == pytest.approx(np.mean(expected))


@pytest.mark.parametrize("several", [False, True])
def test_without_routing_a_search_still_weighs_the_rows(several):
    scoring = {"score": profit_scorer(FLAT)} if several else profit_scorer(FLAT)
    search = GridSearchCV(LogisticRegression(), {}, cv=FOLDS, scoring=scoring, refit=False).fit(
        X[:, :1], Y, sample_weight=WEIGHT
    )
    expected = [brute_force(Y[test], X[test, 0], 10, WEIGHT[test]) for _, test in FOLDS.split(X)]
    assert search.cv_results_["mean_test_score"] == pytest.approx([np.mean(expected)])


@pytest.mark.parametrize("model", [LogisticRegression(), LinearSVC()])
@pytest.mark.parametrize(
    ("labels", "pos_label"), [(["no", "Yes"], None), (["stay", "churn"], "churn"), ([-1, 1], None)]
)
def test_the_targeted_class_need_not_sort_last(model, labels, pos_label):
    named = np.array(labels)[Y]
    expected = brute_force(Y, X[:, 0], 10, np.ones(300))
    assert profit_scorer(FLAT, pos_label=pos_label)(
        model.fit(X[:, :1], named), X[:, :1], named
    ) == pytest.approx(expected)
    chosen = [
        ProfitCutoffClassifier(model, FLAT, cv=FOLDS, pos_label=label).fit(X, y).predict(X)
        for y, label in [(named, pos_label), (Y, None)]
    ]
    assert chosen[0].tolist() == np.array(labels)[chosen[1]].tolist()


@pytest.mark.parametrize("routing", [False, True])
def test_the_classifier_takes_the_exact_best_cutoff_of_out_of_fold_scores(routing):
    groups = np.arange(300) % 7
    scores = cross_val_predict(
        LogisticRegression(),
        X,
        Y,
        cv=GroupKFold(3),
        groups=groups,
        method="predict_proba",
        params={"sample_weight": WEIGHT},
    )[:, 1]
    with sklearn.config_context(enable_metadata_routing=routing):
        inner = LogisticRegression().set_fit_request(sample_weight=True) if routing else LogisticRegression()
        model = ProfitCutoffClassifier(inner, BY_ROW, cv=GroupKFold(3))
        model.fit(X, Y, gift=GIFT, sample_weight=WEIGHT, groups=groups)
    assert model.cutoff_.profit == pytest.approx(brute_force(Y, scores, GIFT, WEIGHT))
    assert model.threshold_ in scores
    whole = LogisticRegression().fit(X, Y, sample_weight=WEIGHT).predict_proba(X)[:, 1]
    assert model.predict(X).tolist() == (whole >= model.threshold_).tolist()


@pytest.mark.usefixtures("_routing")
def test_the_classifiers_decisions_can_be_cross_validated():
    model, expected = ProfitCutoffClassifier(LogisticRegression(), BY_ROW), []
    result = cross_validate(
        model, X, Y, cv=FOLDS, scoring=profit_scorer(BY_ROW, decisions=True), params={"gift": GIFT}
    )
    for train, test in FOLDS.split(X):
        targeted = model.fit(X[train], Y[train], gift=GIFT[train]).predict(X[test], gift=GIFT[test])
        expected.append((targeted * (Y[test] * GIFT[test] - 2)).mean())
    assert result["test_score"] == pytest.approx(expected)


@pytest.mark.usefixtures("_routing")
def test_the_classifiers_own_score_gets_the_weights():
    inner = LogisticRegression().set_fit_request(sample_weight=True)
    model = ProfitCutoffClassifier(inner, FLAT).set_score_request(sample_weight=True)
    train, test = split = next(FOLDS.split(X))
    (score,) = cross_validate(model, X, Y, cv=[split], params={"sample_weight": WEIGHT})["test_score"]
    right = model.fit(X[train], Y[train], sample_weight=WEIGHT[train]).predict(X[test]) == Y[test]
    assert score == pytest.approx(np.average(right, weights=WEIGHT[test]))


def test_the_classifier_can_target_nobody_and_leaves_out_a_block_that_a_limit_cuts():
    assert not ProfitCutoffClassifier(LogisticRegression(), ev.CostBenefit(fp=-1)).fit(X, Y).predict(X).any()
    model = ProfitCutoffClassifier(DecisionTreeClassifier(random_state=0), FLAT, max_share=0.05).fit(X, Y)
    assert (model.cutoff_.threshold, model.predict(X).sum()) == (1, 0)


#: They fit on labels such as 1 and 2, or "one" and "two", and give no pos_label.
NEED_A_GUESS = dict.fromkeys(
    [
        "check_classifiers_classes",
        "check_classifier_data_not_an_array",
        "check_estimators_dtypes",
        "check_fit2d_1feature",
    ],
    "Which class to target must be stated, since a wrong guess spends the budget on the other one.",
)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_classifier_passes_scikit_learns_checks_but_those_that_need_a_guess():
    model = ProfitCutoffClassifier(LogisticRegression(), ev.CostBenefit(tp=1, fp=-1), cv=2)
    results = check_estimator(model, expected_failed_checks=NEED_A_GUESS, on_fail=None)
    assert [each["check_name"] for each in results if each["status"] == "failed"] == []
    expected = [each for each in results if each["status"] == "xfail"]
    assert {each["check_name"] for each in expected} == set(NEED_A_GUESS)
    for each in expected:
        assert "Say which one you target" in f"{each['exception']} {each['exception'].__cause__}"
    assert len(results) > 40


@pytest.mark.parametrize("labels", [["stay", "churn"], [1, 2]])
def test_the_targeted_class_is_never_guessed(labels):
    with pytest.raises(ev.InputError, match="Say which one you target"):
        ProfitCutoffClassifier(LogisticRegression(), FLAT).fit(X, np.array(labels)[Y])


@pytest.mark.parametrize("labels", [[2, 1], ["stay", "churn"], [-1, 1], [0, 5]])
def test_every_fit_sees_the_users_labels(labels):
    def fitted(y, target):
        inner = LogisticRegression(class_weight={target: 9})
        return ProfitCutoffClassifier(inner, FLAT, cv=FOLDS, pos_label=target).fit(X, y)

    scores = cross_val_predict(
        LogisticRegression(class_weight={1: 9}), X, Y, cv=FOLDS, method="predict_proba"
    )
    model = fitted(np.array(labels)[Y], labels[1])
    assert model.cutoff_.profit == pytest.approx(brute_force(Y, scores[:, 1], 10, np.ones(300)))
    assert (model.predict(X) == labels[1]).tolist() == (fitted(Y, 1).predict(X) == 1).tolist()


@pytest.mark.parametrize(
    ("inner", "features"), [(LogisticRegression(), X), (SVC(kernel="precomputed"), X @ X.T)]
)
def test_the_folds_are_those_of_cross_val_predict(inner, features):
    scores = cross_val_predict(inner, features, Y, method="decision_function")
    model = ProfitCutoffClassifier(inner, FLAT).fit(features, Y)
    assert model.cutoff_.profit == pytest.approx(brute_force(Y, scores, 10, np.ones(300)))


@pytest.mark.parametrize(("labels", "pos_label"), [([0, 1], None), (["stay", "churn"], "churn")])
@pytest.mark.parametrize("decisions", [False, True])
@pytest.mark.usefixtures("_routing")
def test_scikit_learns_own_tuner_takes_the_scorer(labels, pos_label, decisions):
    y = np.array(labels)[Y]
    inner = LogisticRegression().fit(X, y)
    chance = inner.predict_proba(X)[:, list(inner.classes_).index(labels[1])]
    scorer = profit_scorer(BY_ROW, pos_label=pos_label, decisions=decisions)
    tuned = TunedThresholdClassifierCV(
        inner, scoring=scorer, cv="prefit", refit=False, thresholds=np.sort(chance)
    )
    tuned.fit(X, y, gift=GIFT)
    assert tuned.best_score_ == pytest.approx(brute_force(Y, chance, GIFT, np.ones(300)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: profit_scorer(ev.CostBenefit(tp=GIFT)), "cannot follow their rows"),
        (lambda: profit_scorer(BY_ROW), "enable_metadata_routing"),
        (lambda: profit_scorer(FLAT, max_share=20), "max_share must"),
        (
            lambda: profit_scorer(ev.CostBenefit(tp=1), budget=5, population=9),
            "what one targeted customer costs",
        ),
        (lambda: ProfitCutoffClassifier(LinearRegression(), FLAT).fit(X, Y), "gives no scores"),
        (lambda: profit_scorer(FLAT, budget=5), "needs the population"),
        (lambda: profit_scorer(FLAT, max_share=0.1, decisions=True), "give the limits to it"),
        (lambda: ProfitCutoffClassifier(LogisticRegression(), BY_ROW).fit(X, Y), "needs 'gift'"),
        (lambda: ProfitCutoffClassifier(LogisticRegression(), FLAT, pos_label=2).fit(X, Y), "not 2"),
        (
            lambda: ProfitCutoffClassifier(LogisticRegression(), FLAT, cv=1.5).fit(X, Y),
            "between 0 and 1",
        ),
        (
            lambda: TunedThresholdClassifierCV(
                LogisticRegression(), scoring=profit_scorer(FLAT, max_share=0.1)
            ).fit(X, Y),
            "cannot keep to",
        ),
    ],
)
def test_what_could_not_take_effect_is_refused(call, message):
    with pytest.raises(ev.InputError, match=message):
        call()


def test_amounts_at_predict_come_as_metadata_or_as_columns_and_each_rows_own_decides():
    model = ProfitCutoffClassifier(LogisticRegression(), BY_ROW).fit(X, Y, gift=GIFT)
    pays = model.predict_proba(X)[:, 1] * GIFT > 2
    assert model.predict(X, gift=GIFT).tolist() == pays.tolist()
    assert model.predict(X).tolist() != pays.tolist()
    with pytest.raises(ev.InputError, match="no amount 'gifts'"):
        model.predict(X, gifts=GIFT)

    table = pd.DataFrame(X, columns=["a", "b"]).assign(gift=GIFT)
    model = ProfitCutoffClassifier(LogisticRegression(), BY_ROW, pos_label=0).fit(table, 1 - Y)
    assert (model.predict(table) == 0).tolist() == (model.predict_proba(table)[:, 0] * GIFT > 2).tolist()


def test_an_amount_that_shows_the_outcome_does_not_decide():
    model = ProfitCutoffClassifier(LogisticRegression(), BY_ROW).fit(X, Y, gift=GIFT * Y)
    assert model.predict(X, gift=GIFT * Y).tolist() == model.predict(X).tolist()


def test_probabilities_are_calibrated_whatever_the_estimator_gives():
    for inner in (LinearSVC(), LogisticRegression(class_weight={1: 20})):
        chances = ProfitCutoffClassifier(inner, FLAT).fit(X, Y).predict_proba(X)
        assert chances.sum(axis=1) == pytest.approx(1)
        assert chances[:, 1].mean() == pytest.approx(Y.mean(), abs=0.02)


@pytest.mark.parametrize(
    ("cv", "tested"),
    [
        (TimeSeriesSplit(2), slice(100, None)),
        (RepeatedKFold(n_splits=2, n_repeats=3), slice(None)),
        ("prefit", slice(None)),
    ],
)
def test_any_way_to_hold_rows_out_counts_each_tested_row_once(cv, tested):
    model = ProfitCutoffClassifier(FirstColumn().fit(X, Y), FLAT, cv=cv).fit(X, Y)
    expected = ev.profit_curve(Y[tested], X[tested, 0], FLAT).best()
    assert (model.cutoff_.total_profit, model.threshold_) == pytest.approx(
        (expected.total_profit, expected.threshold)
    )
    assert (model.estimator_ is model.estimator) == (cv == "prefit")
    assert ProfitCutoffClassifier(FirstColumn(), FLAT, cv=0.2).fit(X, Y).curve_.ranking.rows == 60
