"""What ``evtools segment`` finds, and the files that it saves."""

from functools import partial
from typing import Any

import click
import numpy as np
import pandas as pd

from evtools import display
from evtools.cli.money import MONEY_TERMS, named_columns, optional_money
from evtools.cli.output import save_chart
from evtools.cli.raw_table import read_raw
from evtools.cli.reading import reading
from evtools.cli.sample import sample_columns
from evtools.cli.segment_text import attribute_lines, figures_table, models_table, numbered, rule_lines
from evtools.errors import quoted
from evtools.files.frames import write_table
from evtools.files.names import find_name
from evtools.files.output import replacing
from evtools.progress import working
from evtools.ranking.ranking import rank
from evtools.sample.checked import check_sample
from evtools.sample.columns import require_distinct
from evtools.segments import ranked
from evtools.segments.customers import check_customers, is_table_of_counts
from evtools.segments.holdout import held_out
from evtools.segments.lists import describe_list, on_list
from evtools.segments.tree import grow_tree
from evtools.uncertainty.comparison import compare

Answer = tuple[dict[str, Any], list[str]]


def find_segments(options: dict[str, Any]) -> Answer:
    label, scores, weight = options["label"], options["score"], options["weight"]
    stated = {name: options[name] for name in MONEY_TERMS}
    require_distinct("y_score", ["tree", "stump", *scores])
    wanted = [label, *scores, *options["attribute"], *named_columns(stated), *filter(None, [weight])]
    sample: dict[str, Any] = {
        "pos_label": options["positive"],
        "sample_weight": weight,
        "prior": options["prior"],
    }
    with reading(options["file"], wanted, options["sheet"], options["encoding"], options["decimal"]) as file:
        money = optional_money(stated, file.names)
        data, attributes = read_raw(file, sample_columns(label, scores, weight, money), options)
        amounts = None if money is None else money.columns(data)
        whole = check_sample(
            label,
            scores,
            amounts=amounts,
            data=data,
            **sample,
            population=options["population"],
            drop_missing=options["drop_missing"],
        )
    data = data if whole.kept is None else data[whole.kept]
    population = whole.population or (len(data) if whole.weight is None else float(whole.weight.sum()))
    sample |= {"pos_label": whole.origin.positive, "population": population, "drop_missing": False}
    counted = whole.weight is not None and is_table_of_counts(data[attributes], whole.positive, whole.weight)
    others = data[[name for name in data.columns if name != label]]
    aside = held_out(
        others, whole.positive, whole.weight if counted else None, options["holdout"], options["seed"]
    )
    training, test = data[aside < 1], data[aside > 0]
    if counted:
        training = training.assign(**{weight: (data[weight] * (1 - aside)).round()[aside < 1]})
        test = test.assign(**{weight: (data[weight] * aside).round()[aside > 0]})

    with working("Growing the tree"):
        customers = check_customers(training, label, attributes, **sample)
        sizes = [options[name] for name in ("max_depth", "min_leaf", "max_leaves", "significance")]
        tree, stump = grow_tree(customers, *sizes), grow_tree(customers, 1, options["min_leaf"], None, None)
        gains = ranked.ranked(customers)
    rules = tree.rules(money, data=test)
    if money is not None:  # whether to target must not look at the held-out rows
        rules[["value", "target"]] = tree.rules(money, data=training)[["value", "target"]]
    models = {
        "tree": tree.probability(test),
        "stump": stump.probability(test),
        **{name: test[name] for name in scores},
    }
    judged = pd.DataFrame(
        {
            "roc_auc": {
                name: rank(test[label], each, data=test, **sample).roc_auc for name, each in models.items()
            }
        }
    )
    result: dict[str, Any] = {
        "rows": len(data),
        "dropped": whole.origin.dropped,
        "held_out": len(test),
        "population": population,
    }
    verdict = []
    if money is not None:
        comparison = compare(label, models, money, data=test, **sample, rng=options["seed"])
        judged = judged.join(comparison.to_frame()[["share", "forecast", "low", "high"]])
        result["profit"] = float(rules["profit"][rules["target"]].sum())
        earned = display.money(result["profit"])
        verdict = [
            f"On held-out rows, the segments to target earn {earned} more than doing nothing.",
            comparison.verdict,
        ]

    name = (
        gains.index[0]
        if options["evidence"] is None
        else attributes[
            find_name(
                f"--evidence {quoted(options['evidence'])}", options["evidence"], attributes, "attribute"
            )
        ]
    )
    evidence = ranked.evidence_table(
        customers.attributes[attributes.index(name)], customers, options["ranges"]
    )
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
            draft.write_text(f"{tree.sql()}\n", encoding="utf-8")

    result |= {"attributes": gains.to_dict("index"), "rules": rules.reset_index().to_dict("records")}
    result |= {"models": judged.to_dict("index"), "sql": tree.sql()}
    lines = [*attribute_lines(gains), *rule_lines(rules), models_table(judged), *verdict]
    if options["evidence"] is not None:
        result["evidence"] = evidence.to_dict("index")
        lines.append(
            figures_table(
                display.printable(name),
                evidence,
                share="Share",
                rate="Rate",
                woe="WoE",
                information_value="Value",
            )
        )
    rows = ", ".join(
        [
            f"Grown on {display.rows(len(training))}, and measured on {len(test):,} others",
            *display.dropped_rows(whole.origin.dropped),
        ]
    )
    return result, [*lines, click.style(f"{rows}. Totals are for {display.customers(population)}.", dim=True)]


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
    rules = describe_list(data, chosen, attributes=attributes, **leaves)
    if options["save_rules"] is not None:
        write_table(rules, options["save_rules"])
    size = int(np.count_nonzero(chosen))
    columns = {"Customers": list(map(display.count, rules["size"]))}
    columns |= {
        "On the list": list(map(display.percent, rules["listed"])),
        "Of the list": list(map(display.percent, rules["covers"])),
    }
    headline = click.style(f"The list holds {size:,} of {display.customers(len(data))}:", bold=True)
    return {"rows": len(data), "listed": size, "rules": rules.to_dict("records")}, [
        headline,
        *numbered(rules["rule"].tolist(), columns),
    ]
