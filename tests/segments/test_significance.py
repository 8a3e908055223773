"""The bound that spares a clear split the work of its exact p-value."""

import numpy as np
import pytest

from evtools.segments.information import after_search, most_after_search


@pytest.mark.parametrize("statistic", [0.0, 0.5, 1.01, 6.0, 40.0, 900.0])
@pytest.mark.parametrize("above", [[1.0], [1e-9, 1.0, 999.999], np.geomspace(1e-30, 999, 40), range(1, 1000)])
def test_no_thresholds_give_a_p_value_above_the_bound(statistic, above):
    above = np.array(above, dtype=float)
    assert after_search(statistic, above, 1000 - above) <= most_after_search(statistic, len(above))
