"""What a list says of itself on a workbook's second sheet."""

import datetime
from numbers import Integral

from evtools import __version__
from evtools.core.findings import Facts, Findings, Headline
from evtools.decision.limits import Limits


def about_list(summary: Findings, limits: Limits, seed: object, policy: Findings = ()) -> Findings:
    """A list's own summary, its policy and its rules, and what it takes to make the same list again."""
    parts = [Headline("This list"), *summary]
    if policy:
        parts += ["", Headline("Policy"), *(line for line in policy if line not in limits.describe_all())]
    parts += ["", Headline("Limits and rules"), *(limits.describe_all() or ["None"]), ""]
    made = [
        ("Date", datetime.datetime.now().astimezone().date().isoformat()),
        ("Seed", str(seed) if isinstance(seed, Integral) else "none given"),
        ("Made by", f"evtools {__version__}"),
    ]
    return [*parts, Facts(made)]
