"""Run a command line in the test's own process."""

import json
import shlex

import pytest
from click.testing import CliRunner

from evtools.cli.main import main


def run(arguments):
    return CliRunner().invoke(main, shlex.split(arguments), catch_exceptions=False)


def as_json(arguments):
    result = run(f"{arguments} --json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout, parse_constant=pytest.fail)
