"""What every figure needs: axes, safe labels, and a file in the format that its name asks for."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcts_rl.errors import FileError
from mcts_rl.files import PathLike, check_writable, claim_output, write_atomically


def claim_picture(option: str, path: PathLike) -> None:
    """Claim a picture's path, so that a bad one is refused before any work."""
    _format_of(claim_output(option, path))


def _format_of(path: PathLike) -> str:
    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in ("png", "svg", "pdf"):
        raise FileError(f"cannot draw {path}: end its name in .png, .svg or .pdf")
    return kind


def picture_beside(table: PathLike) -> Path:
    """Where the picture of a CSV file goes."""
    if Path(table).suffix.lower() != ".csv":
        raise FileError(f"cannot write {table}: end its name in .csv")
    claim_picture("the picture", picture := check_writable(table).with_suffix(".png"))
    return picture


def save(figure: Figure, path: PathLike) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format=_format_of(path), dpi=110)
    write_atomically(path, picture.getvalue())


def plain(text: Any, longest: int = 70) -> str:
    """A user's text as a label: shortened, and escaped so that Matplotlib sees no mathematics."""
    shown = "".join(c if c.isprintable() else " " for c in str(text))
    return (shown if len(shown) <= longest else shown[: longest - 1] + "…").replace("$", r"\$")


def new_chart(title: str, across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(6.8, 4), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=across, ylabel=up)
    axes.set_title(title, fontsize=10)
    axes.grid(alpha=0.25)
    return figure, axes


def draw_band(
    axes: Axes, x: Sequence[float], y: Sequence[float], intervals: Any, label: str = ""
) -> None:
    axes.plot(x, y, label=label)
    axes.fill_between(x, *np.reshape(intervals, (-1, 2)).T, alpha=0.2)
