"""Runs the paper's comparisons on a question file, and prints its Tables 2 to 4.

The movies' memories must be in the store. Models and the judge come from the settings.
"""

import argparse
from pathlib import Path

import navqa
from benchmarks.common import saved
from navqa.evaluation import layout
from navqa.records import Record
from navqa.tables import as_markdown

SYSTEMS: dict[str, Record] = {
    "story": {"method": "story"},
    "nara": {"method": "nara"},
    "uniform": {"method": "uniform"},
    "captions": {"method": "captions"},
    "blind": {"method": "blind"},
    "nara without narrative": {"method": "nara", "slot_weight": 0},
    "nara without CLIP": {"method": "titles"},
}
TABLE_2 = ["story", "nara", "uniform", "captions", "blind"]
TABLE_3 = {name: name for name in SYSTEMS if name.startswith("nara")} | {"uniform": "nara without both"}


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("questions", type=Path, nargs="+")
    arguments.add_argument("--store", type=Path)
    arguments.add_argument("--top-k", type=int)
    arguments.add_argument("--keep", type=Path, help="a folder for each system's scored records")
    given = arguments.parse_args()
    questions = [question for file in given.questions for question in navqa.read_questions(file)]

    # The paper checks no answers. A declined answer would hide what the retrieval did.
    workspace = navqa.Workspace(store=given.store, top_k=given.top_k, check=False)
    scored = {}
    for name, settings in SYSTEMS.items():
        scored[name] = list(navqa.judge(navqa.answer(questions, workspace.changed(**settings)), workspace))
        if given.keep:
            given.keep.mkdir(parents=True, exist_ok=True)
            saved(given.keep / f"{name}.jsonl", scored[name])

    rows = navqa.leaderboard(scored)
    if faults := [row["error"]["cause"] for row in rows if "error" in row]:
        raise SystemExit("\n".join(faults))
    by_name = {row["system"]: row for row in rows}
    compared = [by_name[name] for name in TABLE_2]
    ablated = [by_name[name] | {"system": title} for name, title in TABLE_3.items()]
    print("Table 2, by distance\n", as_markdown(layout.distance_table(compared)), sep="\n")
    print("Table 3, ablations\n", as_markdown(layout.distance_table(ablated)), sep="\n")
    print("Table 4, by reasoning type\n", as_markdown(layout.type_table(compared)), sep="\n")
    print("Paired differences\n", as_markdown(layout.ranking_rows(rows)), sep="\n")


if __name__ == "__main__":
    main()
