"""Plans under rules, against SciPy's solver for the whole linear program: ``python -m benchmarks.rules``.

The campaign is simulated: three offers, a budget, opt-outs, households and twelve caps.
"""

import resource
import sys
import time

import scipy.optimize  # noqa: F401  (neither side is to be timed on importing it)

from tests.rules.peers import by_linprog, dozen_caps, keeps_the_rules

SHAPES = ("smooth", "stepped", "skewed")


def main() -> None:
    sizes = [int(size) for size in sys.argv[1:]] or [10_000, 100_000, 1_000_000]
    for size in sizes:
        for shape in SHAPES:
            case = dozen_caps(size, size, shape)
            start = time.process_time()
            plan = case.plan()
            ours = time.process_time() - start
            line = f"{size:>9,} {shape:8} {ours:6.2f} s"
            if size > 100_000:
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
                line += f", {1 - plan.gain / plan.bound:.5%} below its own bound, peak {peak:.2f} GB"
            else:
                assert keeps_the_rules(case, plan)
                start = time.process_time()
                bound = by_linprog(case)
                theirs = time.process_time() - start
                line += f", {1 - plan.gain / bound:.5%} below highs-ipm's bound, {theirs / ours:.0f}x faster"
            print(line, flush=True)


if __name__ == "__main__":
    main()
