"""Times a remote judge, as a whole process, against the tests' loopback server with a fixed delay."""

import argparse
import math
import tempfile
import time
from pathlib import Path

import navqa
from benchmarks.common import NAVQA, saved, timed
from tests.scripted import Server, grades

PREDICTIONS = 1475


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--latency", type=float, default=1, help="seconds a reply")
    given = arguments.parse_args()

    def slowly(_body: dict) -> dict:
        time.sleep(given.latency)
        return grades(3)

    case = {"movie": "film", "answer": "She forgot her key.", "prediction": "To fetch a key."}
    predictions = (case | {"id": n, "question": f"Why does she go back on day {n}?"} for n in range(PREDICTIONS))
    with tempfile.TemporaryDirectory() as scratch, Server() as server:
        server.script, store = slowly, Path(scratch, "store")
        remote = ("--model", "hosted_vllm/judge", "--api-base", server.url, "--store", store)
        seconds, _ = timed(NAVQA, "judge", saved(Path(scratch, "predictions.jsonl"), predictions), *remote)
        least = math.ceil(len(server.bodies) / navqa.Workspace(store=store).settings.concurrency) * given.latency
    print(f"judge, {len(server.bodies)} calls: {seconds:.0f} s; the limits allow {least:.0f} s, {least / seconds:.0%}")


if __name__ == "__main__":
    main()
