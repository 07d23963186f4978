"""The validator on good questions, and on the same questions with one planted fault each (model-labelled)."""

import argparse
import re
import tempfile
from collections import defaultdict
from pathlib import Path

import navqa
from benchmarks.common import OWN_DATA
from navqa.dataset.criteria import CRITERIA, PASS_FROM
from navqa.records import Record


def variants(case: Record) -> dict[str, Record]:
    """The good question, and one of each fault."""
    events = [{"start": 60 * at, "end": 60 * at + 10, "text": text} for at, text in enumerate(case["events"], start=1)]
    good = {"movie": case["id"], "question": case["question"], "answer": case["answer"], "evidence": events}
    described, name = case["name"]
    naming = "question" if described in case["question"] else "answer"
    return {
        "good": good,
        "a name": good | {naming: re.sub(described, name, case[naming], flags=re.IGNORECASE)},
        "a missing step": good | {"evidence": [events[0], *events[2:]]},
        "an unrelated span": good | {"evidence": [*events, {"start": 900, "end": 910, "text": case["unrelated"]}]},
        "an invented fact": good | {"answer": f"{case['answer']} {case['invented']}"},
    }


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--store", type=Path, help="a store to use and keep")
    given = arguments.parse_args()
    cases = navqa.read_records(OWN_DATA / "planted_faults.jsonl")
    records = [record | {"kind": kind} for case in cases for kind, record in variants(case).items()]
    passed = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for record in navqa.validate(records, navqa.Workspace(store=given.store or scratch)):
            validation = record["validation"]
            # A fault counts as caught only by a criterion, never by a flag that the good question has too.
            sound = all(validation[name]["score"] >= PASS_FROM for name in CRITERIA)
            passed[record["kind"]].append(validation["passed"] if record["kind"] == "good" else sound)
    good = passed.pop("good")
    print(f"good questions passed: {sum(good)} of {len(good)}")
    for kind, results in passed.items():
        print(f"{kind} caught: {results.count(False)} of {len(results)}")


if __name__ == "__main__":
    main()
