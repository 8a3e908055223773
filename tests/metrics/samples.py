"""Small random samples with ties, weights and priors, and the weights that a peer needs to match them."""

from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st


class Drawn(NamedTuple):
    y: np.ndarray
    p: np.ndarray
    options: dict

    @property
    def weight(self):
        """Each row's customers, with the prior and the population worked in."""
        given = self.options["sample_weight"]
        weight = np.ones(len(self.y)) if given is None else given.astype(float)
        population = self.options["population"] or weight.sum()
        if (prior := self.options["prior"]) is not None:
            weight *= np.where(self.y, prior / weight[self.y].sum(), (1 - prior) / weight[~self.y].sum())
        return weight * population / weight.sum()


@st.composite
def samples(draw, most=40):
    rows = draw(st.integers(2, most))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    p = np.round(rng.random(rows), draw(st.sampled_from([0, 1, 1, 2, 12])))
    y = rng.random(rows) < draw(st.sampled_from([p, 0.5, 1 - p, 0.1]))
    y[:2] = True, False
    options = {
        "sample_weight": draw(st.sampled_from([None, rng.integers(1, 5, rows), rng.lognormal(0, 1, rows)])),
        "prior": draw(st.sampled_from([None, None, 0.03, 0.8])),
        "population": draw(st.sampled_from([None, 1e6])),
    }
    return Drawn(y, p, options)
