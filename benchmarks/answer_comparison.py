"""`story` against `nara` and `blind` at --top-k 4, with one reasoner and judge, and how often `story` declines."""

import random
import tempfile

import navqa
from benchmarks.common import OWN_DATA, parser
from navqa.evaluation import layout
from navqa.records import Record
from navqa.tables import as_markdown

BRAID_QUESTIONS = 60
METHODS = ("blind", "nara", "story")


def share(records: list[Record], supported: bool) -> str:
    return f"{sum(record['supported'] is supported for record in records)} of {len(records)}"


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--methods", nargs="+", default=METHODS, choices=METHODS)
    given = arguments.parse_args()
    stories = sorted((given.data / "stories").glob("*.vtt"))
    pool = [one for story in stories for one in navqa.read_questions(story.with_suffix(".qa.jsonl"))]
    braids = random.Random(0).sample([one for one in pool if len(one["evidence"]) > 1], BRAID_QUESTIONS)
    questions = [*braids, *navqa.read_questions(given.data / "films/big_buck_bunny.qa.jsonl")]

    with tempfile.TemporaryDirectory() as scratch:
        workspace = navqa.Workspace(store=given.store or scratch, top_k=4, speech=False)
        list(navqa.build_memory(stories, workspace))
        # From its pictures alone the film's questions are all declined, whatever is retrieved.
        described = given.data / "timed_text/big_buck_bunny.descriptions.vtt"
        list(navqa.build_memory(given.data / "films/big_buck_bunny.mp4", workspace, descriptions=described))

        scored = {
            method: list(navqa.judge(navqa.answer(questions, workspace.changed(method=method)), workspace))
            for method in given.methods
        }
        print(as_markdown(layout.ranking_rows(navqa.leaderboard(scored))))
        if "story" in scored:
            print(f"answered {share(scored['story'][:BRAID_QUESTIONS], True)} braid questions")
            unanswerable = list(navqa.answer(navqa.read_questions(OWN_DATA / "unanswerable.qa.jsonl"), workspace))
            print(f"declined {share(unanswerable, False)} that have a false premise or are about another story")


if __name__ == "__main__":
    main()
