"""The errors and the report that several kinds of training share."""

from typing import Any

from mcts_rl.errors import SettingError, argument
from mcts_rl.printing import Report, counted


def nothing_to_learn() -> SettingError:
    return SettingError(
        f"give either {argument('records')} to learn from, or the length of self-play: a number of "
        f"games as {argument('self_play')}, or {argument('minutes')}"
    )


def refuse_given(reason: str, **arguments: object) -> None:
    """Refuse the first of the `arguments` that is not None. `reason` follows its name."""
    for keyword, value in arguments.items():
        if value is not None:
            raise SettingError(f"{argument(keyword)} {reason}; leave it out")


def fit_report(result: Any) -> Report:
    """The report of a `Training` or a `NetworkTraining`."""
    summary = (
        f"Fitted {counted(result.positions, 'position')} of {counted(result.games, 'game')} "
        f"({result.skipped:,} skipped) in {result.seconds:.1f} s"
    )
    return Report([], [summary] if result.gain is None else [summary, str(result.gain)])
