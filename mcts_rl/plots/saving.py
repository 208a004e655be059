"""Writing a figure in the format that its file's name asks for."""

import io

from matplotlib.figure import Figure

from mcts_rl.errors import FileError
from mcts_rl.files import PathLike, check_writable, write_atomically


def check_drawable(path: PathLike) -> str:
    """Refuse a path before any work is spent on it, or return its format."""
    kind = check_writable(path).suffix.lower().lstrip(".")
    if kind not in ("png", "svg", "pdf"):
        raise FileError(f"cannot draw {path}: end its name in .png, .svg or .pdf")
    return kind


def save(figure: Figure, path: PathLike) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format=check_drawable(path), dpi=110)
    write_atomically(path, picture.getvalue())
