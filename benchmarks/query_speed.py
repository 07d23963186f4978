"""Times `retrieve` beside a plain script, and `answer` beside stock fp32 `generate` on the same requests.

The store must hold Big Buck Bunny's memory, built with its descriptions. It is copied without its caches.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np

import navqa
from benchmarks.common import NAVQA, OWN_DATA, parser, saved, timed
from navqa.models.chat_format import ChatFormat
from navqa.reasoning.briefing import Briefer
from navqa.spans import spread
from navqa.tasks import run

MANY = 1475
PLAIN_LOOP = 100
ANSWERS = 20
PLAIN_ANSWERS = 3


def retrieving(questions: list[dict], workspace: navqa.Workspace, folder: Path) -> None:
    search = run(Briefer(workspace).brief(questions[0])).search
    np.savez(folder / "clips.npz", seen=search.means, read=search.memory.vectors("clips"))
    settings = workspace.settings
    models = [workspace.checkpoint(name).folder for name in (settings.frame_encoder, settings.text_encoder)]

    def file_of(count: int) -> Path:
        numbered = enumerate(islice(cycle(questions), count))
        rows = (one | {"id": n, "question": f"{one['question']} ({n} of {count})"} for n, one in numbered)
        return saved(folder / f"{count}.jsonl", rows)

    def plain(count: int) -> list:
        return [sys.executable, "-m", "benchmarks.plain_retrieve", file_of(count), *models, folder / "clips.npz"]

    ours, theirs = timed(NAVQA, "retrieve", file_of(1), "--store", settings.store)[0], timed(*plain(1))[0]
    print(f"retrieve, one question: {ours:.1f} s, plain {theirs:.1f} s, {theirs / ours:.1f}x")
    ours = timed(NAVQA, "retrieve", file_of(MANY), "--store", settings.store)[0]
    theirs = float(subprocess.run(plain(PLAIN_LOOP), capture_output=True, check=True).stdout) * MANY / PLAIN_LOOP
    print(f"retrieve, {MANY} questions: {ours:.0f} s, plain loop {theirs:.0f} s, {theirs / ours:.1f}x")


def answering(questions: list[dict], workspace: navqa.Workspace, folder: Path) -> None:
    """The plain version checks nothing, so navqa is timed with its check off."""
    import torch

    file = saved(folder / "questions.jsonl", questions)
    ours = timed(NAVQA, "answer", file, "--no-check", "--store", workspace.settings.store)[0]
    requests = [run(Briefer(workspace).brief(one)).request for one in spread(questions, PLAIN_ANSWERS)]
    began, checkpoint = time.perf_counter(), workspace.checkpoint(workspace.settings.reasoner)
    form = ChatFormat(checkpoint)
    model = form.model_class.from_pretrained(checkpoint.folder, dtype=torch.float32)
    loaded = time.perf_counter()
    for request in requests:
        model.generate(**form.encode([form.prompt(request)], []), max_new_tokens=request.max_tokens, do_sample=False)
    theirs = loaded - began + (time.perf_counter() - loaded) * len(questions) / len(requests)
    print(f"answer, {len(questions)} questions: {ours:.0f} s, plain {theirs:.0f} s, {theirs / ours:.1f}x")


def main() -> None:
    given = parser(__doc__).parse_args()
    files = (given.data / "films/big_buck_bunny.qa.jsonl", OWN_DATA / "big_buck_bunny.more.qa.jsonl")
    questions = [one for file in files for one in navqa.read_records(file)]
    with tempfile.TemporaryDirectory() as scratch:
        store = Path(scratch, "store")
        shutil.copytree(given.store or ".navqa", store, ignore=shutil.ignore_patterns("queries", "replies", "verdicts"))
        workspace = navqa.Workspace(store=store)
        retrieving(questions, workspace, Path(scratch))
        answering(questions[-ANSWERS:], workspace, Path(scratch))


if __name__ == "__main__":
    main()
