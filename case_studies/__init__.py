"""Five case studies on the public API of evtools. ``python -m case_studies`` rebuilds their pages."""

NAMES = ("churn", "propensity", "credit", "incentive", "flights")
