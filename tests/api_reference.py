"""docs/api.md, from the signatures and docstrings. To rewrite it: python -m tests.api_reference"""

import inspect
from pathlib import Path
from pkgutil import resolve_name

from evtools.core.findings import Documented

PAGE = Path(__file__).parents[1] / "docs" / "api.md"

INTRODUCTION = """\
# API reference

Every public name, after `import evtools as ev`; `ev.sklearn` also needs `import evtools.sklearn`. Each
heading leads to the page with the arguments, the results' attributes and examples, and `help()` has the full
docstring. A class that is shown without arguments is not called directly. Members that the manual does not
name may change.
"""

#: Under each heading, its names. A class that users call ends in ().
TOPICS = {
    "[Deciding](decide.md)": "decide Decision",
    "[The sample](sample.md)": "Score()",
    "[Money](money.md)": "CostBenefit() ConfusionMatrix()",
    "[Cutoffs](cutoffs.md)": "profit_curve ProfitCurve Cutoff rank Ranking",
    "[Forecasts](forecasts.md)": "Forecast Estimate",
    "[Comparing models](comparing.md)": "compare Comparison DataValue",
    "[Assumptions](assumptions.md)": "Sensitivity expected_max_profit ExpectedMaxProfit Mixture()",
    "[Policies and lists](policies.md)": "Policy TargetList",
    "[Reviewing](review.md)": "Review",
    "[Rules](rules.md)": "Rules() Cap()",
    "[The report](report.md)": "write_report",
    "[Customer by customer](expected-value.md)": "ExpectedValue() incentive_value allocate Allocation",
    "[Uplift](uplift.md)": "uplift_curve UpliftCurve UpliftCutoff compare_uplift",
    "[Segments](segments.md)": """
        rank_attributes weight_of_evidence plot_attributes plot_entropy entropy information_gain segment
        stump describe_list SegmentTree
    """,
    "[Metrics](metrics.md)": """
        metrics metrics.classification metrics.roc_auc metrics.AucEstimate metrics.roc_auc_difference
        metrics.AucDifference metrics.cutoff_rules metrics.slices metrics.regression
    """,
    "[Calibration](calibration.md)": """
        metrics.calibration metrics.Calibration metrics.Trust metrics.correct_prior metrics.isotonic
        metrics.Isotonic metrics.net_benefit metrics.plot_net_benefit
    """,
    "[More classes](classes.md)": "ConfusionTable() PayoffTable()",
    "[scikit-learn](scikit-learn.md)": "sklearn.profit_scorer sklearn.ProfitCutoffClassifier()",
    "[Files](files.md)": "read_table write_table",
    "[Bad input](sample.md#what-is-refused)": "InputError",
}


def names():
    return [entry.removesuffix("()") for entries in TOPICS.values() for entry in entries.split()]


def members(kind):
    """What a class of evtools shows its users, in the order of the source: its fields, and all else."""
    hidden = kind._internal_names() if issubclass(kind, Documented) else set()
    ours = [each for each in reversed(kind.__mro__) if each.__module__.startswith("evtools")]
    fields = [name for each in ours for name in vars(each).get("__annotations__", ())]
    own = [name for each in ours for name, x in vars(each).items() if "sklearn" not in type(x).__module__]
    others = [name for name in own if name not in fields]
    return [
        [name for name in dict.fromkeys(found) if not name.startswith("_") and name not in hidden]
        for found in (fields, others)
    ]


def _item(shown, thing, called):
    if called:
        kept = [each for each in inspect.signature(thing).parameters.values() if each.name != "self"]
        shown += str(inspect.Signature([each.replace(annotation=each.empty) for each in kept]))
    assert inspect.getdoc(thing), f"{shown} needs a docstring, or a place in its class's _internal"
    summary = " ".join(inspect.getdoc(thing).split("\n\n")[0].replace("``", "`").split())
    return f"- `{shown}`: {summary}"


def text():
    lines = [INTRODUCTION]
    for heading, entries in TOPICS.items():
        lines.append(f"## {heading}\n")
        for name in entries.split():
            path = name.removesuffix("()")
            thing = resolve_name(f"evtools.{path}")
            lines.append(_item(f"ev.{path}", thing, name != path or inspect.isfunction(thing)))
            fields, others = members(thing) if inspect.isclass(thing) else ([], [])
            if fields:
                lines.append("  - " + ", ".join(f"`.{each}`" for each in fields))
            for each in others:
                member = getattr(thing, each)
                lines.append("  " + _item(f".{each}", member, called=callable(member)))
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
