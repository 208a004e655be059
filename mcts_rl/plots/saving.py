"""Writing a figure in the format that its file's name asks for."""

import io
from pathlib import Path

from matplotlib.figure import Figure

from mcts_rl.errors import FileError
from mcts_rl.files import PathLike, write_atomically


def save(figure: Figure, path: PathLike) -> None:
    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in ("png", "svg", "pdf"):
        raise FileError(f"cannot draw {path}: end its name in .png, .svg or .pdf")
    picture = io.BytesIO()
    figure.savefig(picture, format=kind, dpi=110)
    write_atomically(path, picture.getvalue())
