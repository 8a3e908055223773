"""What ``evtools segment`` finds, and the files that it saves."""

from functools import partial
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd

from evtools.cli.campaign import save_chart
from evtools.cli.money import MONEY_TERMS, named_columns, optional_money
from evtools.cli.raw_table import as_written, read_raw
from evtools.cli.reading import reading
from evtools.cli.sample import sample_columns
from evtools.cli.segment_text import (
    attribute_lines,
    figures_table,
    left_out_lines,
    models_table,
    numbered,
    rule_lines,
)
from evtools.core import display
from evtools.core.arrays import Floats
from evtools.core.errors import InputError, quoted
from evtools.core.names import find_name
from evtools.core.progress import working
from evtools.core.sql import DEFAULT_DIALECT, sql_writer
from evtools.economics.cost_benefit import CostBenefit, require_stated_default
from evtools.files.export import write_table
from evtools.files.output import replacing
from evtools.files.table import InputTable
from evtools.ranking.ranking import rank
from evtools.sample.checked import SampleSpec, check_sample
from evtools.sample.columns import require_distinct
from evtools.sample.score import Score
from evtools.segments import ranked
from evtools.segments.customers import Customers, as_customers, check_customers
from evtools.segments.holdout import held_out
from evtools.segments.lists import describe_list, on_list
from evtools.segments.screening import list_customers, screened
from evtools.segments.sql import tree_sql
from evtools.segments.tree import SegmentTree, grow_tree
from evtools.uncertainty.comparison import compare

Answer = tuple[dict[str, Any], list[str]]


class _Parts(NamedTuple):
    """The file's complete rows, in two parts."""

    training: pd.DataFrame
    test: pd.DataFrame
    #: The training rows, as a tree takes them.
    customers: Customers
    money: CostBenefit | None
    #: The keywords that make a sample of either part.
    sample: dict[str, Any]
    #: All rows of the file, complete or not.
    data: pd.DataFrame
    rows: int
    dropped: int


def find_segments(options: dict[str, Any]) -> Answer:
    label, scores, weight = options["label"], options["scores"], options["weight"]
    stated = {name: options[name] for name in MONEY_TERMS}
    require_distinct("y_score", ["tree", "stump", *scores])
    wants_sql = options["save_sql"] is not None or options["as_json"]
    dialect = DEFAULT_DIALECT if options["dialect"] is None else sql_writer(options["dialect"]).dialect
    wanted = [label, *scores, *options["attribute"], *named_columns(stated), *filter(None, [weight])]
    with reading(options["file"], wanted, options["sheet"], options["encoding"], options["decimal"]) as file:
        parts = _read_parts(file, optional_money(stated, file.names), options)
        training, test, customers, money, sample, data, _, dropped = parts
        with working("Growing the tree"):
            sizes = [options[name] for name in ("max_depth", "min_leaf", "max_leaves", "significance")]
            tree = grow_tree(customers, *sizes)
            stump = grow_tree(customers, 1, options["min_leaf"], None, None)
            gains = ranked.ranked(customers)
        sql = _sql(tree, file, data, dialect, options["save_sql"] is not None) if wants_sql else None
    rules = tree.rules(money, data=test)
    result: dict[str, Any] = {
        "rows": parts.rows,
        "dropped": dropped,
        "held_out": len(test),
        "population": sample["population"],
    }
    judged, verdict = _judge({"tree": tree, "stump": stump}, parts, options)
    if money is not None:  # whether to target must not look at the held-out rows
        rules[["value", "target"]] = tree.rules(money, data=training)[["value", "target"]]
        result["profit"] = float(rules["profit"][rules["target"]].sum())
        earned = display.money(result["profit"])
        verdict.insert(0, f"On held-out rows, the segments to target earn {earned} more than doing nothing.")
    evidence = _evidence(customers, gains, options)
    _save(tree, rules, gains, evidence, sql, options)

    result |= {"attributes": gains.to_dict("index"), "rules": rules.reset_index().to_dict("records")}
    result |= {"models": judged.to_dict("index"), "left_out": tree.left_out, "sql": sql}
    lines = [*attribute_lines(gains, tree.left_out), *rule_lines(rules), models_table(judged), *verdict]
    if options["evidence"] is not None:
        result["evidence"] = evidence.to_dict("index")
        headings = {"share": "Share", "rate": "Rate", "woe": "WoE", "information_value": "Value"}
        lines.append(figures_table(display.printable(str(evidence.index.name)), evidence, **headings))
    rows = f"Grown on {display.rows(len(training))}, and measured on {len(test):,} others"
    totals = f"Totals are for {display.customers(sample['population'])}"
    return result, [
        *lines,
        click.style(f"{', '.join([rows, *display.dropped_rows(dropped)])}. {totals}.", dim=True),
    ]


def _read_parts(file: InputTable, money: CostBenefit | None, options: dict[str, Any]) -> _Parts:
    label, scores, weight = options["label"], options["scores"], options["weight"]
    sample = {name: options[name] for name in ("prior", "population", "drop_missing")}
    sample |= {"pos_label": options["positive"], "sample_weight": weight}
    in_use = sample_columns(label, scores, weight, money)
    data, attributes = read_raw(file, in_use, options)
    amounts = None if money is None else money.columns(data)
    whole = check_sample(SampleSpec(label, data, **sample), list(scores.values()), amounts=amounts)
    if money is not None:
        require_stated_default(money, whole.origin, float(np.average(whole.positive, weights=whole.weight)))
    complete = data if whole.kept is None else data[whole.kept]
    population = whole.population or (len(complete) if whole.weight is None else float(whole.weight.sum()))
    sample |= {"pos_label": whole.origin.positive, "population": population, "drop_missing": False}

    # All rows have a say in what is left out, so that it does not depend on which are held out.
    everyone = screened(check_customers(complete, label, attributes, **sample), bool(options["attribute"]))
    counts = whole.weight if everyone.counted else None
    # Likewise, every column has a say in which rows are held out.
    aside = held_out(
        complete.drop(columns=label), whole.positive, counts, options["holdout"], options["seed"]
    )
    needed = complete[list(dict.fromkeys([*attributes, *(name for _, name, _ in in_use)]))]

    def part(shares: Floats) -> pd.DataFrame:
        rows = needed if counts is None else needed.assign(**{weight: (counts * shares).round()})
        return rows[shares > 0]

    training, test = part(1 - aside), part(aside)
    customers = as_customers(
        check_sample(SampleSpec(label, training, **sample)),
        [attribute.among(aside < 1) for attribute in everyone.attributes],
        file.names,
    )._replace(left_out=everyone.left_out)
    return _Parts(training, test, customers, money, sample, data, len(complete), whole.origin.dropped)


def _sql(tree: SegmentTree, file: InputTable, data: pd.DataFrame, dialect: str, required: bool) -> str | None:
    """SQL for the file's own cells. Unless it is required, None where it cannot be written."""
    try:
        return tree_sql(tree, "probability", dialect, as_written(file, data[list(tree.attributes)]))
    except InputError:
        if required:
            raise
        return None


def _judge(
    trees: dict[str, SegmentTree], parts: _Parts, options: dict[str, Any]
) -> tuple[pd.DataFrame, list[str]]:
    """The trees beside any other models on the held-out rows and, given the money, the verdict."""
    label, test, sample = options["label"], parts.test, parts.sample
    models: dict[str, Any] = {name: Score(tree.probability(test), "high") for name, tree in trees.items()}
    models |= options["scores"]
    if parts.money is None:
        areas = {name: rank(label, each, data=test, **sample).roc_auc for name, each in models.items()}
        return pd.DataFrame({"roc_auc": areas}), []
    comparison = compare(label, models, parts.money, data=test, **sample, rng=options["seed"])
    judged = pd.DataFrame({"roc_auc": {name: comparison.curves[name].ranking.roc_auc for name in models}})
    return judged.join(comparison.to_frame()[["share", "forecast", "low", "high"]]), [comparison.verdict]


def _evidence(customers: Customers, gains: pd.DataFrame, options: dict[str, Any]) -> pd.DataFrame:
    """The weights of evidence of the attribute asked for, or else of the best."""
    asked, names = options["evidence"], [each.name for each in customers.attributes]
    if asked is None:
        place = names.index(gains.index[0])
    else:
        place = find_name(f"--evidence {quoted(asked)}", asked, names, "attribute")
    return ranked.evidence_table(customers.attributes[place], customers, options["ranges"])


def _save(
    tree: SegmentTree,
    rules: pd.DataFrame,
    gains: pd.DataFrame,
    evidence: pd.DataFrame,
    sql: str | None,
    options: dict[str, Any],
) -> None:
    charts = {"plot": tree.plot, "plot_regions": tree.plot_regions}
    charts |= {
        "plot_attributes": partial(ranked.plot_attributes, gains),
        "plot_entropy": partial(ranked.plot_entropy, evidence),
    }
    for option, draw in charts.items():
        if options[option] is not None:
            save_chart(draw, options[option])
    if options["save_rules"] is not None:
        write_table(rules, options["save_rules"])
    if options["save_sql"] is not None:
        with replacing(options["save_sql"]) as draft:
            draft.write_text(f"{sql}\n", encoding="utf-8")


def describe_a_list(options: dict[str, Any]) -> Answer:
    identifier = options["identifier"]
    with reading(options["listed"], [identifier], None, None, None) as file:
        listed = file.read_named([("id", identifier, "text")], False)[identifier].values
    with reading(
        options["file"],
        [identifier, *options["attribute"]],
        options["sheet"],
        options["encoding"],
        options["decimal"],
    ) as file:
        data, attributes = read_raw(file, [("id", identifier, "text")], options)
        chosen = on_list(data, identifier, listed)
    leaves = {} if options["max_leaves"] is None else {"max_leaves": options["max_leaves"]}
    left_out = dict(list_customers(data, chosen, attributes, named=bool(options["attribute"])).left_out)
    notes = left_out_lines(left_out)
    usable = [name for name in attributes if name not in left_out]
    if not usable:
        raise InputError("\n".join(["No column can describe the list.", *map(click.unstyle, notes)]))
    rules = describe_list(data, chosen, attributes=usable, **leaves)
    if options["save_rules"] is not None:
        write_table(rules, options["save_rules"])
    size = int(np.count_nonzero(chosen))
    columns = {"Customers": list(map(display.count, rules["size"]))}
    columns |= {
        "On the list": list(map(display.percent, rules["listed"])),
        "Of the list": list(map(display.percent, rules["covers"])),
    }
    headline = click.style(f"The list holds {size:,} of {display.customers(len(data))}:", bold=True)
    result = {"rows": len(data), "listed": size, "rules": rules.to_dict("records"), "left_out": left_out}
    return result, [headline, *numbered(rules["rule"].tolist(), columns), *notes]
