"""`report`: one HTML file that works offline."""

import base64
import hashlib
from collections.abc import Iterable
from pathlib import Path
from string import Template

import orjson

from navqa.records import Record
from navqa.reporting.content import page_content
from navqa.workspace import Workspace

_HERE = Path(__file__).parent


def report(records: Iterable[Record], workspace: Workspace | None = None, *, folder: Path | str | None = None) -> str:
    """The page for memories, questions, predictions or scored records. `folder` is where it will be saved."""
    content = page_content(records, workspace or Workspace(), Path(folder) if folder else None)
    page, style, script = ((_HERE / f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js"))
    return Template(page).substitute(
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # Users' text reaches the page only as this data, which the script shows as text. No "<" is left to end it.
        data=orjson.dumps(content).decode().replace("<", "\\u003c"),
    )
