"""A checked sample for scores of which some may be expected values."""

from collections.abc import Sequence

import numpy as np

from evtools.core.arrays import CHUNK, Floats
from evtools.economics.cost_benefit import CostBenefit, refuse_margin_in_percent
from evtools.economics.expected_value import ExpectedValue, refuse_leak, value_name
from evtools.sample.checked import Sample, SampleSpec, check_sample
from evtools.sample.columns import ScoreLike, find_column
from evtools.sample.numbers import PROBABILITY, check_numbers

#: Whatever a profit curve can rank by.
Rankable = ScoreLike | ExpectedValue


def check_scores(spec: SampleSpec, scores: Sequence[Rankable], money: CostBenefit) -> Sample:
    """Check a sample with its money, and work out those of its scores that are expected values."""
    realised = money.columns(spec.data)
    refuse_margin_in_percent(money, realised, spec.data)
    plain, known = [], {}
    for place, score in enumerate(scores):
        if isinstance(score, ExpectedValue):
            check_numbers(find_column("y_score", score.probability, spec.data), PROBABILITY)
            known[place] = score, score.cost_benefit.columns(spec.data)
        plain.append(score.probability if isinstance(score, ExpectedValue) else score)

    ranked_by = [column for _, columns in known.values() for column in columns.values()]
    sample = check_sample(spec, plain, amounts=realised, also_needed=ranked_by)
    for place, (score, columns) in known.items():
        amounts = {name: sample.rows_of(column) for name, column in columns.items()}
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
