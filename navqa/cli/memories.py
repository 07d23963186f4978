"""Commands that build, show and correct memories."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import navqa
from navqa.cli.invocation import Invocation
from navqa.cli.options import Descriptions, Films, NoSpeech, Subtitles, command

commands = typer.Typer()

Movie = Annotated[str, Argument(metavar="MOVIE", help="The film's file name without its extension.")]
MemoryKey = Annotated[
    str | None, Option(metavar="KEY", help="One build of the movie.  [default: the latest]")
]


@command(commands, role="describer")
def build_memory(
    call: Invocation,
    films: Films,
    subtitles: Subtitles = None,
    descriptions: Descriptions = None,
    no_speech: NoSpeech = False,
    no_describe: Annotated[
        bool, Option("--no-describe", help="Store frame features and no descriptions.")
    ] = False,
    slots: Annotated[str | None, Option(metavar="HOW", help="cluster (fast) or model (the paper's).")] = None,
) -> None:
    """Build a narrative memory of each film."""
    call.configure(speech=False if no_speech else None, describe=False if no_describe else None, slots=slots)
    call.protect(*films, subtitles, descriptions)
    built = navqa.build_memory(
        films, call.workspace, subtitles=subtitles, descriptions=descriptions, shard=call.shard
    )
    call.emit("build-memory", built, counting=False)


@command(commands)
def clips(
    call: Invocation,
    movie: Movie,
    memory: MemoryKey = None,
    vectors: Annotated[
        Path | None, Option(metavar="F.npy", help="Save the frame features, a row a second.")
    ] = None,
) -> None:
    """Show what a memory holds, a record a clip."""
    call.emit("clips", navqa.clips(movie, call.workspace, memory=memory, vectors=vectors), counting=False)
