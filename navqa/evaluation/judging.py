"""`judge`: from predictions to scores."""

from collections.abc import Iterable, Iterator
from itertools import chain

from navqa.errors import RecordError, UsageError
from navqa.evaluation.references import STAGE, References, with_references
from navqa.evaluation.rubric import DIMENSIONS, Judge, Mark
from navqa.records import SCORE_FIELDS, Record, has_field, without
from navqa.settings import LOCAL_JUDGE
from navqa.stages import Shard, failed_stage, run_stage
from navqa.tasks import Task
from navqa.workspace import Workspace

MAX_PREDICTION_CHARACTERS = 100_000


def judge(
    predictions: Iterable[Record],
    workspace: Workspace | None = None,
    *,
    references: Iterable[Record] | None = None,
    shard: Shard | None = None,
) -> Iterator[Record]:
    """Each prediction with `scores` and their `reasons`. The output of `retrieve` passes through unscored."""
    workspace = workspace or Workspace()
    known = None if references is None else References(references)
    records, has_predictions = _look_ahead(predictions)
    joined = with_references(records, known)
    joined = shard.select(joined) if shard else joined
    if not has_predictions:
        return (without(record, SCORE_FIELDS) for record in joined)
    chosen = _judge_of(workspace)
    return run_stage(STAGE, lambda record: _scored(record, chosen), joined, chosen.pace, SCORE_FIELDS, retry=False)


def _look_ahead(predictions: Iterable[Record]) -> tuple[Iterable[Record], bool]:
    """The records, and whether any has a prediction. One that lacks it scores 0 only if others have one."""
    remaining = iter(predictions)
    first: list[Record] = []
    for record in remaining:
        first.append(record)
        if has_field(record, "prediction"):
            return chain(first, remaining), True
    sound = [record for record in first if not failed_stage(record)]
    if not first:
        raise UsageError("there are no records to judge")
    if sound and not any(has_field(record, "retrieved") for record in sound):
        raise UsageError(f"no record has a `prediction`; the first has {', '.join(sound[0])}")
    return first, False


def _judge_of(workspace: Workspace) -> Judge:
    if workspace.settings.judge == LOCAL_JUDGE:
        from navqa.evaluation.local_judge import LocalJudge

        return LocalJudge(workspace)
    from navqa.evaluation.model_judge import ModelJudge

    return ModelJudge(workspace)


def _scored(record: Record, chosen: Judge) -> Task[Record]:
    record = without(record, SCORE_FIELDS)
    prediction = (record.get("prediction") or "").strip()
    if not (record.get("answer") or "").strip():
        raise RecordError(f"id {record['id']!r} has no reference `answer`; give --references")
    if len(prediction) > MAX_PREDICTION_CHARACTERS:
        raise RecordError(f"the prediction is longer than the limit of {MAX_PREDICTION_CHARACTERS:,} characters")
    if prediction:
        marks = yield from chosen.marks(record)
    else:
        marks = dict.fromkeys(chosen.dimensions(record), Mark(0, "There is no prediction."))
        record["missing"] = True
    marks = {
        name: marks.get(name, Mark(None, "The reference gives nothing to measure this by.")) for name in DIMENSIONS
    }
    scores, reasons = ({name: mark[part] for name, mark in marks.items()} for part in (0, 1))
    return record | {"scores": scores, "reasons": reasons, "judge": chosen.stamp}
