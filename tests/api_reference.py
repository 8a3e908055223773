"""docs/api.md, from the signatures and docstrings. To rewrite it: python -m tests.api_reference"""

import inspect
from pathlib import Path
from pkgutil import resolve_name

PAGE = Path(__file__).parents[1] / "docs" / "api.md"

INTRODUCTION = """\
# API reference

Every public name, after `import evtools as ev`; `ev.sklearn` also needs `import evtools.sklearn`. Each
heading leads to the page with the arguments, the results' attributes and examples, and `help()` has the full
docstring. A class that is shown without arguments is not called directly. Members that the manual does not
name may change.
"""

#: Under each heading its names, each with the methods to show. A class that users call ends in ().
TOPICS = {
    "[The sample](sample.md)": ["Score()"],
    "[Money](money.md)": [
        "CostBenefit() from_costs campaign churn credit value_of_targeting expected_profit "
        "with_data at_means",
        "ConfusionMatrix() from_labels from_rates rates f_beta",
    ],
    "[Cutoffs](cutoffs.md)": [
        "profit_curve",
        "ProfitCurve best at forecast near_best baselines_at vary sensitivity gains_table to_frame "
        "plot plot_roc",
        "Cutoff select to_dict",
        "rank",
        "Ranking lift gains_table to_frame rates plot_lift plot_gains plot_roc plot_precision_recall plot_ks",
    ],
    "[Forecasts](forecasts.md)": ["Forecast", "Estimate"],
    "[Comparing models](comparing.md)": [
        "compare",
        "Comparison difference total_difference leading by_budget by_capacity value_of_data sensitivity "
        "to_frame plot plot_budgets",
        "DataValue",
    ],
    "[Assumptions](assumptions.md)": [
        "Sensitivity to_frame plot",
        "expected_max_profit",
        "ExpectedMaxProfit",
        "Mixture()",
    ],
    "[Policies and lists](policies.md)": [
        "Policy from_curve save load target",
        "TargetList to_frame to_dict save",
    ],
    "[The report](report.md)": ["write_report"],
    "[Customer by customer](expected-value.md)": [
        "ExpectedValue() scores target",
        "incentive_value",
        "allocate",
        "Allocation by_offer by_budget to_frame plot",
    ],
    "[Uplift](uplift.md)": [
        "uplift_curve",
        "UpliftCurve best at forecast everyone gains_table to_frame plot plot_qini plot_bins",
        "UpliftCutoff select to_dict",
    ],
    "[Segments](segments.md)": [
        *("rank_attributes", "weight_of_evidence", "plot_attributes", "plot_entropy", "entropy"),
        *("information_gain", "segment", "stump", "describe_list"),
        "SegmentTree probability assign rules sql plot plot_regions",
    ],
    "[Metrics](metrics.md)": [
        *("metrics", "metrics.classification", "metrics.roc_auc", "metrics.AucEstimate"),
        *("metrics.roc_auc_difference", "metrics.AucDifference", "metrics.cutoff_rules", "metrics.slices"),
        "metrics.regression",
    ],
    "[Calibration](calibration.md)": [
        *("metrics.calibration", "metrics.Calibration to_frame plot", "metrics.Trust"),
        *("metrics.correct_prior", "metrics.isotonic", "metrics.Isotonic probability"),
        *("metrics.net_benefit", "metrics.plot_net_benefit"),
    ],
    "[More classes](classes.md)": [
        "ConfusionTable() from_labels rates averages with_prior to_frame plot",
        "PayoffTable() expected_values best_action expected_profit total_profit profits baselines plot",
    ],
    "[scikit-learn](scikit-learn.md)": [
        "sklearn.profit_scorer",
        "sklearn.ProfitCutoffClassifier() fit decision_function",
    ],
    "[Files](files.md)": ["read_table", "write_table"],
    "[Bad input](sample.md#what-is-refused)": ["InputError"],
}


def names():
    return [entry.split()[0].removesuffix("()") for entries in TOPICS.values() for entry in entries]


def _item(shown, thing, called):
    if called:
        kept = [each for each in inspect.signature(thing).parameters.values() if each.name != "self"]
        shown += str(inspect.Signature([each.replace(annotation=each.empty) for each in kept]))
    summary = " ".join(inspect.getdoc(thing).split("\n\n")[0].replace("``", "`").split())
    return f"- `{shown}`: {summary}"


def text():
    lines = [INTRODUCTION]
    for heading, entries in TOPICS.items():
        lines.append(f"## {heading}\n")
        for name, *methods in map(str.split, entries):
            path = name.removesuffix("()")
            thing = resolve_name(f"evtools.{path}")
            lines.append(_item(f"ev.{path}", thing, name != path or inspect.isfunction(thing)))
            lines += ["  " + _item(f".{each}", getattr(thing, each), called=True) for each in methods]
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
