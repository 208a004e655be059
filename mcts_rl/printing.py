"""Results as text for a terminal, as HTML for a notebook, and as plain data."""

import dataclasses
import html
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def table(rows: Iterable[Sequence[str]]) -> list[str]:
    """Lines with the first column aligned left, and the others right."""
    cells = list(rows)
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in cells]


class Report(NamedTuple):
    rows: Sequence[Sequence[str]]  # the first is the header; with none, there is no table
    remarks: Sequence[str] = ()

    @property
    def lines(self) -> list[str]:
        return [*(table(self.rows) if self.rows else ()), *self.remarks]


class Printable:
    """`print` and notebooks show its report."""

    def _report(self) -> Report:
        raise NotImplementedError

    def __str__(self) -> str:
        return "\n".join(self._report().lines)

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        rows, remarks = self._report()
        cells = "".join(_row("td" if index else "th", row) for index, row in enumerate(rows))
        body = f"<table>{cells}</table>" if rows else ""
        body += "<br>".join(map(html.escape, remarks))
        # The classes keep a notebook from reading a pair of dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _row(tag: str, cells: Sequence[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"


def plain_data(value: Any) -> Any:
    """`value` in JSON's types. A NaN or an infinity becomes null."""
    if dataclasses.is_dataclass(value):
        names = (f.name for f in dataclasses.fields(value) if f.metadata.get("json", True))
        value = {name: getattr(value, name) for name in names}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_data(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
