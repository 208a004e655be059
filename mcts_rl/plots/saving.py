"""Writing a figure in the format that its file's name asks for."""

import io
from pathlib import Path

from matplotlib.figure import Figure

from mcts_rl.errors import FileError
from mcts_rl.files import PathLike, check_writable, write_atomically


def check_drawable(path: PathLike) -> str:
    """Refuse a path before any work is spent on it, or return its format."""
    kind = check_writable(path).suffix.lower().lstrip(".")
    if kind not in ("png", "svg", "pdf"):
        raise FileError(f"cannot draw {path}: end its name in .png, .svg or .pdf")
    return kind


def picture_beside(table: PathLike) -> Path:
    """Where the picture of a CSV file goes."""
    if Path(table).suffix.lower() != ".csv":
        raise FileError(f"cannot write {table}: end its name in .csv")
    check_drawable(picture := check_writable(table).with_suffix(".png"))
    return picture


def save(figure: Figure, path: PathLike) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format=check_drawable(path), dpi=110)
    write_atomically(path, picture.getvalue())
