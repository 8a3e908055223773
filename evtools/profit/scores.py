"""A checked sample for scores of which some may be expected values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evtools.core.arrays import CHUNK, Floats
from evtools.economics.cost_benefit import CostBenefit, refuse_margin_in_percent
from evtools.economics.expected_value import ExpectedValue, refuse_leak, value_name
from evtools.sample.checked import Sample, check_sample
from evtools.sample.columns import PerRow, ScoreLike, find_column
from evtools.sample.numbers import PROBABILITY, check_numbers

#: Whatever a profit curve can rank by.
Rankable = ScoreLike | ExpectedValue


def check_scores(
    y_true: PerRow, scores: Sequence[Rankable], money: CostBenefit, data: Any, options: dict[str, Any]
) -> Sample:
    realised, plain = money.columns(data), []
    refuse_margin_in_percent(money, realised)
    known = {}
    for place, score in enumerate(scores):
        if isinstance(score, ExpectedValue):
            check_numbers(find_column("y_score", score.probability, data), PROBABILITY)
            known[place] = score, score.cost_benefit.columns(data)
        plain.append(score.probability if isinstance(score, ExpectedValue) else score)
    if not known:
        return check_sample(y_true, plain, amounts=realised, data=data, **options)

    # All go through one check, so that all keep the same rows.
    others = {
        f"{place} {name}": column for place, (_, columns) in known.items() for name, column in columns.items()
    }
    sample = check_sample(y_true, plain, amounts=realised | others, data=data, **options)
    for place, (score, columns) in known.items():
        amounts = {name: sample.amounts.pop(f"{place} {name}") for name in columns}
        for name, column in columns.items():
            refuse_leak(column, amounts[name], sample.positive)
        sample.scores[place] = _ranked_by(score, sample.scores[place], amounts)
        source = sample.sources[place]
        sample.sources[place] = source._replace(name=value_name(source.name, score.per_spend))
    return sample


def _ranked_by(rule: ExpectedValue, probability: Floats, amounts: dict[str, Floats]) -> Floats:
    """In chunks, so that the formula's many temporaries stay in the cache."""
    scores = np.empty(len(probability))
    for rows in (slice(start, start + CHUNK) for start in range(0, len(scores), CHUNK)):
        some = {name: each[rows] for name, each in amounts.items()}
        scores[rows] = rule.worth(probability[rows], some).score
    return scores
