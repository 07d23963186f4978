"""How many questions `answer` answers or declines, and how often it cites their true evidence.

The movies' memories must be in the store. Questions with no reference answer are those that should be declined.
"""

import argparse
from pathlib import Path

import navqa
from navqa.evaluation.recall import share_touched
from navqa.records import cited_moments, spans_of


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("questions", type=Path, nargs="+")
    arguments.add_argument("--store", type=Path)
    arguments.add_argument("--top-k", type=int)
    given = arguments.parse_args()
    questions = [question for file in given.questions for question in navqa.read_questions(file)]
    records = []
    for record in navqa.answer(questions, navqa.Workspace(store=given.store, top_k=given.top_k)):
        if "error" in record:
            raise SystemExit(record["error"]["cause"])
        print(f"{record['question']}\n  {record['prediction']}".replace("\n", "\n  "))
        records.append(record)

    if answerable := [record for record in records if record.get("answer")]:
        print(f"answered {sum(record['supported'] for record in answerable)} of {len(answerable)}")
        for name, cited in (("clips", lambda record: spans_of(record, "cited")), ("moments", cited_moments)):
            hits = [share_touched([span], spans_of(one, "evidence")) for one in answerable for span in cited(one)]
            print(f"cited {name} that overlap true evidence: {sum(hits):.0f} of {len(hits)}")
    if others := [record for record in records if not record.get("answer")]:
        print(f"declined {sum(not record['supported'] for record in others)} of {len(others)} with no reference")


if __name__ == "__main__":
    main()
