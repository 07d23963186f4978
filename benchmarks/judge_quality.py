"""The local judge against people's verdicts, stock non-answers and model-labelled long answers."""

import random
import tempfile
import time
from collections import defaultdict
from statistics import fmean

import navqa
from benchmarks.common import OWN_DATA, parser
from navqa.records import Record
from navqa.text import content_words

PADDING = (
    " This is an important moment in the film. It shows how choices have consequences, and the characters "
    "grow as the story moves towards its end."
)
ORDERINGS = [("paraphrase", "half"), ("half", "denial"), ("half", "swapped"), ("half", "keywords")]


def mean_score(record: Record) -> float:
    return fmean(score for score in record["scores"].values() if score is not None)


def against_verdicts(records: list[Record], name: str, workspace: navqa.Workspace) -> None:
    began = time.perf_counter()
    judged = list(navqa.judge(records, workspace))
    rate = len(judged) / (time.perf_counter() - began)
    middle = len(judged) // 2
    parts = {"all": judged, "first half": judged[:middle], "second half": judged[middle:]}
    figures = (f"{part} {navqa.scorecard(some)['agreement']['auc']:.3f}" for part, some in parts.items() if some)
    print(f"{name}: AUC {', '.join(figures)}; {rate:.1f} a second")
    cases = defaultdict(list)
    for record in judged:
        cases[record.get("case", record["correct"])].append(mean_score(record))
    print("  mean of 5:", ", ".join(f"{case} {fmean(scores):.2f}" for case, scores in cases.items()))


def against_long_answers(items: list[Record], workspace: navqa.Workspace) -> None:
    def scores(predictions: list[str]) -> list[float]:
        records = [item | {"prediction": text} for item, text in zip(items, predictions, strict=True)]
        return [mean_score(record) for record in navqa.judge(records, workspace)]

    shuffle = random.Random(0).sample
    texts = {kind: [item[kind] for item in items] for kind in ("paraphrase", "half", "denial", "swapped")}
    keywords = [content_words(item["answer"]) for item in items]
    texts["keywords"] = [" ".join(shuffle(words, len(words))) for words in keywords]
    scored = {kind: scores(predictions) for kind, predictions in texts.items()}
    print(
        f"{len(items)} long answers, mean of 5:",
        ", ".join(f"{kind} {fmean(s):.2f}" for kind, s in scored.items()),
    )
    for better, worse in ORDERINGS:
        print(f"  {better} above {worse}: {fmean(map(float.__gt__, scored[better], scored[worse])):.0%}")
    kinds = ("paraphrase", "half", "swapped")
    gains = [
        padded - plain
        for kind in kinds
        for padded, plain in zip(scores([t + PADDING for t in texts[kind]]), scored[kind], strict=True)
    ]
    print(
        f"  padding: raised {sum(gain > 0 for gain in gains)} of {len(gains)} scores, mean change {fmean(gains):+.2f}"
    )


def main() -> None:
    arguments = parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        workspace = navqa.Workspace(store=arguments.store or scratch)
        for file in sorted((arguments.data / "judge").glob("*.jsonl")):
            against_verdicts(list(navqa.read_records(file)), file.name, workspace)
        against_long_answers(list(navqa.read_records(OWN_DATA / "narrative_answers.jsonl")), workspace)


if __name__ == "__main__":
    main()
