"""Signs that a sample's rows are not independent, although no column says which belong together."""

import numpy as np

from evtools.core.errors import quoted, say
from evtools.ranking.ladder import Ladder
from evtools.sample.grouping import Grouping

#: The rows of the smaller class that are looked at, from the top.
_LOOKED_AT = 2000
#: So many scores must show a pattern before it can be no accident.
_ENOUGH = 30
_FEW_CLUSTERS = 20


def doubts_of_independence(ladder: Ladder, grouping: Grouping) -> list[str]:
    """The sentence that asks for the clusters, or says that there are few."""
    if grouping.effective_clusters is not None:
        if grouping.effective_clusters >= _FEW_CLUSTERS:
            return []
        clusters = max(2, round(grouping.effective_clusters))
        return [f"The rows count as only about {clusters} clusters, so even the range is rough"]
    if grouping.repeated is not None:
        return [
            f"The values of {quoted(grouping.repeated)} repeat. If those rows are the same customers, the "
            f"range is too narrow: give {say().setting('cluster', grouping.repeated)}"
        ]
    if not has_repeats(ladder):
        return []
    return [
        f"Many rows repeat exactly. If they are the same customers, the range is too narrow: name the column "
        f"that identifies them, with {say().argument('cluster')}"
    ]


def has_repeats(ladder: Ladder) -> bool:
    """Whether rows of one score and one class come together more often than coarse scores would explain."""
    few, many = sorted((side.scores for side in ladder.sides), key=len)
    top = few[-_LOOKED_AT:]
    tied = top[1:] == top[:-1]
    if not tied.any():
        return False
    scores = top[np.append(True, ~tied)]
    counts = few.searchsorted(scores, "right") - few.searchsorted(scores)
    start, end = many.searchsorted(scores), many.searchsorted(scores, "right")
    # Every row may be there so many times.
    sizes = np.append(counts, (end - start)[end > start])
    if len(sizes) >= _ENOUGH and np.gcd.reduce(sizes) > 1:
        return True
    # Where both classes are about, a score that is merely coarse is often shared by both.
    repeated = (counts > 1)[:-1] & (start[1:] > end[:-1])
    share = counts[counts > 1].sum() / counts.sum()
    return bool(
        repeated.sum() >= _ENOUGH and share > 0.15 and (end > start)[:-1][repeated].mean() < share / 10
    )
