"""The scorecard of one system: the paper's Tables 2 and 4, and what a reader must know to trust them."""

from collections.abc import Iterable, Sequence

import numpy as np

from navqa.evaluation.estimates import (
    SCALE,
    Bootstrap,
    distance_groups,
    mean_of_cells,
    score_matrix,
    summary,
)
from navqa.evaluation.recall import citation_figures, retrieval_figures
from navqa.evaluation.rubric import DIMENSIONS, TOP_SCORE
from navqa.records import REASONING_TYPES, Record, section
from navqa.stages import failed_stage

_VERDICTS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def scorecard(records: Iterable[Record]) -> Record:
    """Figures for the output of `judge`. Scores are shown as the mean times 20."""
    every = list(records)
    sound = [record for record in every if not failed_stage(record)]
    scored = [record for record in sound if record.get("scores")]
    card = counts(every) | {"retrieval": retrieval_figures(sound), "citations": citation_figures(sound)}
    if scored:
        card |= tables(scored, [record.get("distance") for record in scored])[0] | {"agreement": _agreement(scored)}
    return card


def counts(every: list[Record]) -> Record:
    scored = [record for record in every if record.get("scores") and not failed_stage(record)]
    sizes = {section(one, "question_set").get("hash"): section(one, "question_set").get("size") or 0 for one in every}
    return {
        "records": len(every),
        "scored": len(scored),
        "failed": sum(failed_stage(record) is not None for record in every),
        "missing": sum(bool(record.get("missing")) for record in scored),
        "declined": sum(record.get("supported") is False for record in scored),
        "question_set_size": sum(sizes.values()),
        "judges": sorted({judge_name(record) for record in scored}),
        "trained_on_movie": sum(bool(section(record, "reasoner").get("trained_on_movie")) for record in scored),
        "read_source_descriptions": sum(map(_read_its_source, scored)),
    }


def tables(scored: Sequence[Record], distances: Sequence[str | None]) -> tuple[Record, np.ndarray]:
    """Tables 2 and 4, and the average with its resamples, for paired differences."""
    scores = score_matrix(scored)
    bootstrap = Bootstrap([record.get("movie") for record in scored])
    groups = distance_groups(distances)
    kinds = np.array([record.get("reasoning_type") or "" for record in scored])
    types = {name: kinds == name for name in REASONING_TYPES if name in kinds}
    cells = bootstrap.cells(scores, [*groups.values(), *types.values()])
    average = mean_of_cells(cells[:, : len(groups)])
    by_distance = {
        group: {
            name: summary(cells[:, row, column], int((~np.isnan(scores[mask, column])).sum()))
            for column, name in enumerate(DIMENSIONS)
        }
        for row, (group, mask) in enumerate(groups.items())
    }
    by_type = {
        name: summary(mean_of_cells(cells[:, row]), int(mask.sum()))
        for row, (name, mask) in enumerate(types.items(), start=len(groups))
    }
    figures = {"average": summary(average, len(scored)), "by_distance": by_distance, "by_type": by_type}
    return figures | {"resampled_by": bootstrap.unit, "without_distance": distances.count(None)}, average


def judge_name(record: Record) -> str:
    return f"{section(record, 'judge').get('model')}, rubric {section(record, 'judge').get('rubric')}"


def auc(right: np.ndarray, wrong: np.ndarray) -> float:
    """The chance that a right prediction outscores a wrong one; a tie counts half."""
    ordered = np.sort(wrong)
    below = np.searchsorted(ordered, right, "left") + np.searchsorted(ordered, right, "right")
    return float(below.mean() / 2 / len(wrong))


def _read_its_source(record: Record) -> bool:
    read = section(record, "reasoner").get("descriptions")
    return read is not None and read == section(record, "source").get("descriptions")


def _agreement(scored: list[Record]) -> Record:
    """With people's verdicts, which records carry as `correct`."""
    verdicts = [_VERDICTS.get(str(record.get("correct")).lower()) for record in scored]
    if not {True, False} <= set(verdicts):
        return {}
    means = np.nanmean(score_matrix(scored), axis=1) / SCALE
    right, wrong = (means[[verdict is side for verdict in verdicts]] for side in (True, False))
    agreed = (right >= TOP_SCORE / 2).sum() + (wrong < TOP_SCORE / 2).sum()
    count = len(right) + len(wrong)
    return {"n": count, "auc": auc(right, wrong), "accuracy": float(agreed / count)}
