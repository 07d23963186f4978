"""Ask, write and score questions about whole films.

Every stage is a function from records to records, and takes a `Workspace` that holds settings and models.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from navqa.dataset.events import extract_events as extract_events
    from navqa.dataset.generation import gen_qa as gen_qa
    from navqa.dataset.refinement import refine as refine
    from navqa.dataset.splitting import split as split
    from navqa.dataset.statistics import stats as stats
    from navqa.dataset.validation import validate as validate
    from navqa.errors import NavqaError as NavqaError
    from navqa.evaluation.judging import judge as judge
    from navqa.evaluation.ranking import leaderboard as leaderboard
    from navqa.evaluation.scorecards import scorecard as scorecard
    from navqa.installation import doctor as doctor
    from navqa.installation import download as download
    from navqa.jsonl import read_records as read_records
    from navqa.memory.build import build_memory as build_memory
    from navqa.memory.correcting import edit as edit
    from navqa.memory.listing import clips as clips
    from navqa.memory.status import status as status
    from navqa.reasoning.answering import answer as answer
    from navqa.reasoning.questions import ask_each as ask_each
    from navqa.reasoning.questions import questions_about as questions_about
    from navqa.reasoning.retrieval import retrieve as retrieve
    from navqa.reasoning.retrieval import search_library as search_library
    from navqa.records import read_questions as read_questions
    from navqa.reporting.cutting import reel as reel
    from navqa.reporting.page import report as report
    from navqa.stages import Shard as Shard
    from navqa.training.trainer import train as train
    from navqa.workspace import Workspace as Workspace

_HOMES = {
    "extract_events": "dataset.events",
    "gen_qa": "dataset.generation",
    "refine": "dataset.refinement",
    "split": "dataset.splitting",
    "stats": "dataset.statistics",
    "validate": "dataset.validation",
    "NavqaError": "errors",
    "judge": "evaluation.judging",
    "leaderboard": "evaluation.ranking",
    "scorecard": "evaluation.scorecards",
    "doctor": "installation",
    "download": "installation",
    "read_records": "jsonl",
    "build_memory": "memory.build",
    "edit": "memory.correcting",
    "clips": "memory.listing",
    "status": "memory.status",
    "answer": "reasoning.answering",
    "ask_each": "reasoning.questions",
    "questions_about": "reasoning.questions",
    "retrieve": "reasoning.retrieval",
    "search_library": "reasoning.retrieval",
    "read_questions": "records",
    "reel": "reporting.cutting",
    "report": "reporting.page",
    "Shard": "stages",
    "train": "training.trainer",
    "Workspace": "workspace",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Imports a stage when it is first used, which keeps the command line quick."""
    if name not in _HOMES:
        raise AttributeError(f"module 'navqa' has no attribute {name!r}")
    return getattr(import_module(f"navqa.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
