"""Fine-tunes a small reasoner on braids 1 and 2, and scores it on braids 3 and 4 before and after."""

import random
import tempfile
from pathlib import Path

import navqa
from benchmarks.common import parser
from navqa.records import Record


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--model", default="hf:HuggingFaceTB/SmolLM2-135M-Instruct")
    arguments.add_argument("--train", type=int, default=120, help="how many questions to train on")
    arguments.add_argument("--test", type=int, default=40, help="how many to score")
    given = arguments.parse_args()
    stories = sorted((given.data / "stories").glob("*.vtt"))

    def sample(files: list[Path], count: int) -> list[Record]:
        pool = [one for file in files for one in navqa.read_records(file.with_suffix(".qa.jsonl"))]
        return random.Random(0).sample(pool, count)

    training, held_out = sample(stories[:2], given.train), sample(stories[2:], given.test)
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"reasoner": given.model, "top_k": 2, "evidence_tokens": 300, "check": False}
        workspace = navqa.Workspace(store=given.store or Path(scratch, "store"), **settings)
        list(navqa.build_memory(stories, workspace))
        run = navqa.train(training, Path(scratch, "tuned"), workspace, validation=held_out)
        print(f"held-out loss: {run['validation_loss_before']:.3f} before, {run['validation_loss']:.3f} after")
        systems = {
            "before, in steps": {"reply": "steps"},
            "before, in plain sentences": {"reply": "plain"},
            "after": {"reasoner": run["model"]},
        }
        for name, changes in systems.items():
            answered = list(navqa.answer(held_out, workspace.changed(**changes)))
            # A reply that runs on to its token limit fails, and counts as no answer.
            failures = sum(bool(one.pop("error", None)) for one in answered)
            card = navqa.scorecard(navqa.judge([{"prediction": ""} | one for one in answered], workspace))
            print(name, f"({failures} failed): score {card['average']}, citations {card['citations']}")


if __name__ == "__main__":
    main()
