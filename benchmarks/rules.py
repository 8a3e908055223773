"""Plans under rules, against SciPy's solver for the whole linear program: ``python -m benchmarks.rules``.

The campaign is simulated: three offers, a budget, opt-outs, households and twelve caps. Times are CPU time.
"""

import resource
import sys
import time

import evtools as ev
from tests.rules.peers import OFFERS, Case, by_linprog, dozen_caps

SHAPES = ("smooth", "stepped", "skewed")


def allocated(case: Case) -> tuple[ev.Allocation, float]:
    values, spend = (dict(zip(OFFERS, each, strict=True)) for each in (case.value, case.spend))
    start = time.process_time()
    plan = ev.allocate(values, spend, case.limits.budget, data=case.data, rules=case.limits.rules)
    return plan, time.process_time() - start


def main() -> None:
    allocated(dozen_caps(0, 100))  # neither side is timed on its imports
    for size in [int(size) for size in sys.argv[1:]] or [10_000, 100_000, 1_000_000]:
        for seed, shape in enumerate(SHAPES):
            case = dozen_caps(size + seed, size, shape)
            plan, ours = allocated(case)
            if size > 100_000:
                bound, peak = plan.upper_bound, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
                rival = f"peak {peak / 2**20:.2f} GB"
            else:
                start = time.process_time()
                bound = by_linprog(case)
                rival = f"{(time.process_time() - start) / ours:.1f}x faster than highs-ipm"
            gap = 1 - plan.total_profit / bound
            print(f"{size:>9,} {shape:8} {ours:5.2f} s, {gap:.4%} below the bound, {rival}", flush=True)


if __name__ == "__main__":
    main()
