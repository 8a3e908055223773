"""A policy as JSON. Every version of this format must stay readable: see docs/policies.md."""

import json
import math
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from evtools import __version__
from evtools.core.arrays import EXACT_INTEGERS
from evtools.core.errors import Dialect, InputError, listing, quoted, speaking
from evtools.economics.formulas import FORMULAS
from evtools.files.output import POLICY_ENDINGS, check_target, replacing
from evtools.files.source import input_path, reading
from evtools.profit.cutoff import Cutoff
from evtools.profit.limits import Limits
from evtools.ranking.confusion import ConfusionMatrix
from evtools.ranking.counts import CELLS
from evtools.sample.numbers import LIMIT, SCORE, SHARE, Range, check_count, check_number
from evtools.sample.score import oriented
from evtools.targeting.scale import ScoreScale
from evtools.targeting.terms import Holdout, Money, RankBy
from evtools.uplift.cutoff import UpliftCutoff

FORMAT = "evtools policy"
VERSION = 3

#: A policy takes about a thousand.
_MOST_BYTES = 1_000_000

_Check = Callable[[str, Any], Any]


def write(
    path: Path,
    *,
    score: str,
    single_precision: bool,
    scale: ScoreScale | None,
    cutoff: Cutoff | UpliftCutoff,
    rank_by: RankBy | None,
    money: Money,
    limits: Limits,
    measured_on: Holdout,
) -> None:
    figures = cutoff.to_dict()
    content = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"evtools {__version__}",
        "score": score,
        "single_precision": single_precision,
        "scale": None if scale is None else scale._asdict(),
        "direction": cutoff.direction,
        "threshold": figures["threshold"],
        "tie_share": cutoff.tie_share,
        "rank_by": rank_by and {"money": _written(rank_by.money), "per_spend": rank_by.per_spend},
        "money": _written(money),
        "limits": {name: None if limit == math.inf else limit for name, limit in limits._asdict().items()},
        "expected": {name: figures.get(name) for name in _EXPECTED},
        "measured_on": measured_on._asdict(),
    }
    check_target(path, POLICY_ENDINGS)
    with replacing(path) as draft:
        text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False)
        # A file's name may hold bytes that are no text; escaped, they are still valid JSON.
        draft.write_text(f"{text}\n", encoding="utf-8", errors="backslashreplace")


def _written(money: Money) -> dict[str, Any]:
    return {"kind": money.kind, "terms": dict(money.terms)}


def read(path: Path) -> dict[str, Any]:
    """The fields of a `Policy`."""
    with reading(path), input_path(path).open("rb") as file:
        raw = file.read(_MOST_BYTES + 1)
    if len(raw) > _MOST_BYTES:
        raise InputError(f"{path} is not an evtools policy: it is over the limit of {_MOST_BYTES:,} bytes.")
    try:
        content = json.loads(raw, object_pairs_hook=_once_each)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not an evtools policy: {error}.") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f'{path} is not an evtools policy: it lacks "format": "{FORMAT}".')
    version = content.get("version")
    if type(version) is int and version > VERSION:
        raise InputError(
            f"{path} has format version {quoted(version)}, which is newer than evtools {__version__} can "
            f"read (up to {VERSION}). Upgrade evtools."
        )
    try:
        with speaking(Dialect()):
            return _fields(content)
    except InputError as error:
        raise InputError(f"{path} is a damaged policy: {error}") from None
    except RecursionError:
        # A value may be just shallow enough to be parsed, and too deep to be quoted.
        raise InputError(f"{path} is a damaged policy: a value is nested too deeply.") from None


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content: dict[str, Any] = {}
    for key, value in pairs:
        if key in content:
            raise ValueError(f"{quoted(key)} is given twice")
        content[key] = value
    return content


def _number(allowed: Range) -> _Check:
    return lambda name, value: check_number(name, value, allowed)


def _of_type(kind: type, words: str) -> _Check:
    def check(name: str, value: Any) -> Any:
        if type(value) is not kind:
            raise InputError(f"{name} must be {words}, not {quoted(value)}.")
        return value

    return check


def _among(choices: Collection[object]) -> _Check:
    def check(name: str, value: Any) -> Any:
        if type(value) not in (str, int) or value not in choices:
            raise InputError(f"{name} must be {' or '.join(map(repr, choices))}, not {quoted(value)}.")
        return value

    return check


def _or_null(check: _Check, meaning: object = None) -> _Check:
    return lambda name, value: meaning if value is None else check(name, value)


def _record(checks: dict[str, _Check]) -> _Check:
    """Exactly these keys: a misspelt limit must not pass for no limit."""

    def check(name: str, value: Any) -> dict[str, Any]:
        prefix = f"{name}." if name else ""
        _OBJECT(name, value)
        for keys, fault in ((checks.keys() - value, "missing"), (value.keys() - checks, "unknown")):
            if keys:
                named = listing([quoted(prefix + key) for key in sorted(keys)], most=3)
                raise InputError(f"{named} {'are' if len(keys) > 1 else 'is'} {fault}.")
        return {key: each(prefix + key, value[key]) for key, each in checks.items()}

    return check


def _count(name: str, value: Any) -> int:
    return check_count(name, value, 0, EXACT_INTEGERS)


_OBJECT, _TEXT = _of_type(dict, "an object"), _of_type(str, "a text")
_FINITE, _SHARE, _SIZE = _number(SCORE), _number(SHARE), _number(Range(0, SCORE.high, LIMIT.rule))

_MEANS = ("treated_mean", "control_mean")
_EXPECTED = {
    "share": _SHARE,
    "targeted": _SIZE,
    "profit": _FINITE,
    "total_profit": _FINITE,
    "incremental_profit": _FINITE,
    "spend": _or_null(_SIZE),
    "confusion": _or_null(_record(dict.fromkeys(CELLS, _SIZE))),
    **dict.fromkeys(_MEANS, _or_null(_FINITE, math.nan)),
}

_MONEY, _BOOLEAN = _record({"kind": _among(FORMULAS), "terms": _OBJECT}), _of_type(bool, "true or false")

_POLICY = _record(
    {
        "format": _TEXT,
        "version": _among([1, 2, 3]),
        "written_by": _TEXT,
        "score": _TEXT,
        "single_precision": _BOOLEAN,
        "scale": _or_null(_record({"low": _FINITE, "high": _FINITE, "within_0_to_1": _SHARE})),
        "direction": _among(["high", "low"]),
        "threshold": _or_null(_FINITE),
        "tie_share": _SHARE,
        "rank_by": _or_null(_record({"money": _MONEY, "per_spend": _BOOLEAN})),
        "money": _MONEY,
        "limits": _record(
            {
                name: _or_null(check, math.inf)
                for name, check in (("budget", _SIZE), ("capacity", _SIZE), ("max_share", _SHARE))
            }
        ),
        "expected": _record(_EXPECTED),
        "measured_on": _record(
            {
                **dict.fromkeys(("source", "label", "positive", "weight"), _or_null(_TEXT)),
                **{"rows": _count, "dropped": _count},
                **{"population": _SIZE, "prior": _or_null(_SHARE), "roc_auc": _or_null(_SHARE)},
            }
        ),
    }
)


def _money(kind: str, terms: dict[str, Any]) -> Money:
    def amount(allowed: Range) -> _Check:
        return _or_null(
            lambda name, value: value if type(value) is str else check_number(name, value, allowed)
        )

    ranges = FORMULAS[kind].terms.items()
    checks = {name: amount(allowed) for name, allowed in ranges if name != "spend" or name in terms}
    return Money(kind, tuple(_record(checks)("money.terms", terms).items()))


def _from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    """It knew no ranking by expected value, and no trials."""
    expected = _OBJECT("expected", content.get("expected", {}))
    return {"rank_by": None, **content, "expected": dict.fromkeys(_MEANS) | expected}


def _from_version_2(content: dict[str, Any]) -> dict[str, Any]:
    """It targeted high scores only, and kept nothing of their scale."""
    return {"scale": None, "direction": "high", **content}


def _fields(content: dict[str, Any]) -> dict[str, Any]:
    if content.get("version") == 1:
        content = _from_version_1(content)
    if content.get("version") in (1, 2):
        content = _from_version_2(content)
    content = _POLICY("", content)
    money, limits, expected = _money(**content["money"]), Limits(**content["limits"]), content["expected"]
    if limits.budget < math.inf and not money.knows_spend:
        raise InputError("it has a budget, but its money does not say what a customer costs.")
    place = {key: content[key] for key in ("threshold", "direction", "tie_share")}
    if place["threshold"] is None:
        place["threshold"] = oriented(math.inf, place["direction"])
    scale = content["scale"] and ScoreScale(**content["scale"])
    if scale is not None and scale.low > scale.high:
        raise InputError("scale.low is above scale.high.")
    counts, means = expected.pop("confusion"), {name: expected.pop(name) for name in _MEANS}
    cutoff = (
        UpliftCutoff(**place, **expected, **means)
        if counts is None
        else Cutoff(**place, **expected, confusion=ConfusionMatrix(**counts))
    )
    rank_by = content["rank_by"] and RankBy(
        _money(**content["rank_by"]["money"]), content["rank_by"]["per_spend"]
    )
    if rank_by is not None:
        if cutoff.direction == "low":
            raise InputError("it ranks by expected value, so its direction must be 'high'.")
        cutoff = replace(cutoff, per_spend=rank_by.rule(content["score"]).per_spend)
    return {
        "score": content["score"],
        "single_precision": content["single_precision"],
        "scale": scale,
        "cutoff": cutoff,
        "rank_by": rank_by,
        "money": money,
        "limits": limits,
        "measured_on": Holdout(**content["measured_on"]),
    }
