"""One HTML page, with its scripts and its data inside it."""

import base64
import hashlib
import html
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mcts_rl.errors import FileError
from mcts_rl.files import PathLike, claim_output, write_atomically
from mcts_rl.printing import plain_data

_STATIC = Path(__file__).with_name("static")


@dataclass(frozen=True)
class Page:
    """A web page that works offline. A notebook shows it in place.

    Attributes:
        html: the whole page.
    """

    html: str = field(repr=False)

    def save(self, path: PathLike) -> None:
        """Write it to a file, atomically."""
        write_atomically(path, self.html.encode())

    def __str__(self) -> str:
        return "A web page. Call save(path) to write it, or show it in a notebook"

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 640px; border: 0"
        page = html.escape(self.html)
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


def claim_page(option: str, path: PathLike) -> None:
    if claim_output(option, path).suffix.lower() not in (".html", ".htm"):
        raise FileError(f"cannot write {path}: end its name in .html")


def assemble(name: str, title: str, data: Any, may_connect: bool = False) -> str:
    """Build a page from static/NAME.html and NAME.js. The browser lets no other script run."""
    style, body, *scripts = (
        (_STATIC / file).read_text("utf-8")
        for file in ("style.css", f"{name}.html", "common.js", "board.js", f"{name}.js")
    )
    script = "\n".join(scripts)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    policy += f"; script-src 'sha256-{digest}'"
    policy += "; connect-src 'self'" * may_connect
    inert = json.dumps(plain_data(data), separators=(",", ":")).replace("<", "\\u003c")
    heading = html.escape(title).encode("ascii", "xmlcharrefreplace").decode()
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{heading}</title>
<link rel="icon" href="data:,">
<style>{style}</style>
<h1>{heading}</h1>
{body}
<script type="application/json" id="data">{inert}</script>
<script>{script}</script>
</html>
"""
