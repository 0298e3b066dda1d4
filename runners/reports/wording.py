"""Findings in words, and numbers as people read them."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from hybridneat.runners.runs.result import Result
from hybridneat.runners.statistics import TOO_FEW
from hybridneat.runners.studies.result import StudyResult

_MOST_SENTENCES, _MOST_RIVALS = 12, 5
_STATUS = {
    "finished": "finished",
    "target": "reached its target",
    "time": "used up its time budget",
    "stopped": "was stopped by its callback",
    "interrupted": "was interrupted",
    "failed": "failed",
    "running": "is unfinished",
}


def number(value: Any) -> str:
    """Return a table's cell as text: four significant digits, and a dash for nothing."""
    if not isinstance(value, float):
        return str(value)
    if math.isnan(value):
        return "-"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"


def describe_level(level: Mapping[str, Any]) -> str:
    return ", ".join(str(v) if k == "treatment" else f"{k} = {v}" for k, v in level.items())


def run_finding(result: Result) -> str:
    champion, record = result.champion, result.record
    switches = "".join(f" It switched at generation {at}." for at in result.switches)
    unit = f" ({result.metric.unit})" if result.metric.unit else ""
    return (
        f"{record['algorithm']} on {record['problem']}, seed {result.seed}, "
        f"{_STATUS[result.status]} after {len(result.history):,} generations.{switches} "
        f"Its champion, from generation {champion.generation}, has "
        f"{result.metric.name} = {number(champion.metric)}{unit}."
    )


def shortfall(study: StudyResult) -> str:
    """Say which runs the statistics lack, or return an empty string."""
    counts = study.results["status"].value_counts()
    lacking = [
        f"{counts[status]:,} {words}"
        for status, words in (("failed", "failed"), ("pending", "have not finished"))
        if status in counts
    ]
    if not lacking:
        return ""
    return (
        f"Of {len(study.results):,} runs, {' and '.join(lacking)}. The statistics leave them out, "
        "and count them as missing."
    )


def _against(test: Mapping[str, Any], own: str, rival: str) -> str:
    """Say how side `own` ("a" or "b") of a comparison fares against the other."""
    if test["verdict"] == TOO_FEW:
        return f"Against {rival}, there are {TOO_FEW}."
    p = f"Holm-corrected p = {test['p_holm']:.2g}"
    if not test["verdict"].endswith("is better"):
        return f"It does not differ significantly from {rival} ({p})."
    theirs = test["median_b" if own == "a" else "median_a"]
    word = "better" if test["verdict"][0] == own else "worse"
    return f"It is {word} than {rival} (median {number(theirs)}; {p})."


def study_findings(study: StudyResult) -> Iterator[str]:
    """Yield a paragraph for each group of compared cells, about the one with the best median."""
    varied = study.series_column if len(study.series) > 1 or not study.factors else study.factors[0]
    fixed = [name for name in study.factors if name != varied]
    groups: dict[Any, list[dict[str, Any]]] = {}
    for row in study.summary.to_dict("records"):
        if row["runs"]:
            groups.setdefault(tuple(row[name] for name in fixed), []).append(row)
    tests = [row for row in study.compare().to_dict("records") if row["between"] == varied]

    def name(value: Any) -> str:
        return describe_level({varied: value}) if varied in study.factors else str(value)

    for level, rows in list(groups.items())[:_MOST_SENTENCES]:
        best = max(rows, key=lambda row: study.metric.sign * row["median"])
        tied = sum(row["median"] == best["median"] for row in rows) > 1
        place = describe_level(dict(zip(fixed, level, strict=True)))
        rank = "a" if len(rows) == 1 else "the joint best" if tied else "the best"
        rivals = [
            _against(test, own, name(test[other]))
            for test in tests
            for own, other in ("ab", "ba")
            if test[own] == best[varied] and tuple(test[key] for key in fixed) == level
        ]
        opening = f"{f'At {place}, ' if place else ''}{name(best[varied])} has {rank} median"
        first = f"{opening} {study.metric.name}, {number(best['median'])}."
        yield " ".join([first, *rivals[:_MOST_RIVALS]])
    if len(groups) > _MOST_SENTENCES:
        yield f"The tables hold the other {len(groups) - _MOST_SENTENCES:,} levels."
