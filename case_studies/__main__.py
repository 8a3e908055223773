"""Rebuild the page and the charts of every case study."""

import argparse
from importlib import import_module

from case_studies import NAMES
from case_studies.churn.run import write_demo_holdout

parser = argparse.ArgumentParser(prog="python -m case_studies", description=__doc__)
parser.add_argument("--demo-holdout", action="store_true", help="first retrain the demo's churn scores")
if parser.parse_args().demo_holdout:
    write_demo_holdout()
for name in NAMES:
    page = import_module(f"case_studies.{name}.run").study()
    page.save()
    print(page.path)
