"""Commands that look after a machine and its store."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

import navqa
from navqa.cli.invocation import Invocation
from navqa.cli.options import command
from navqa.messages import say

if TYPE_CHECKING:
    from navqa.records import Record

commands = typer.Typer()


@command(commands)
def status(call: Invocation) -> None:
    """List the store's movies as done, partial or failed."""
    from navqa.tables import as_text

    films = list(navqa.status(call.workspace))
    if call.to_terminal:
        rows = [[film["movie"], film["state"], film["bytes"] / 1e6, film.get("cause", film["path"])] for film in films]
        call.write_text(as_text([["Movie", "State", "MB", "File"], *rows]))
    else:
        call.emit("status", films, counting=False)
    if spent := call.workspace.ledger.spent():
        say(f"remote models have cost ${spent:.4f} on this store")


@command(commands)
def download(call: Invocation) -> None:
    """Fetch the profile's local models, for machines with no network."""
    call.emit("download", navqa.download(call.workspace), counting=False)


@command(commands)
def doctor(
    call: Invocation,
    name: Annotated[str | None, Option("--model", metavar="NAME", help="A chat model to send one request to.")] = None,
    server: Annotated[str | None, Option("--api-base", metavar="URL", help="Its server.")] = None,
) -> None:
    """Check the install, the device, the store and the models."""
    from navqa.messages import printable

    def for_reading(check: "Record") -> str:
        return printable(f"{'ok  ' if check['ok'] else 'FAIL'} {check['check']}: {check['detail']}\n")

    call.configure(api_base=server)
    checks = list(navqa.doctor(call.workspace, name))
    call.emit("doctor", checks, for_reading if call.to_terminal else None, counting=False)
    if faults := [check for check in checks if not check["ok"]]:
        say(f"{faults[0]['check']}: {faults[0]['detail']}")
        raise SystemExit(1)
