"""What search gained from a prior, as training measured it. The prior file keeps it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Gain:
    """`auto` with the prior against `auto` without it, at equal time, on seeds not trained on."""

    difference: float  # in mean return
    interval: tuple[float, float]  # 95%
    episodes: int  # for each side
    seconds: float  # a move

    @property
    def is_shown(self) -> bool:
        return self.interval[0] > 0

    def __str__(self) -> str:
        low, high = self.interval
        found = (
            f"auto gains {self.difference:+.4g} from it (95% interval {low:+.4g} to {high:+.4g}; "
            f"{self.episodes} new seeds, {1000 * self.seconds:.2g} ms a move)"
        )
        return found if self.is_shown else f"{found}. That shows no gain, so auto will not use it"


def gain_in(training: Mapping[str, Any]) -> Gain | None:
    try:
        stated = training["gain"]
        low, high = map(float, stated["interval"])
        return Gain(
            float(stated["difference"]),
            (low, high),
            int(stated["episodes"]),
            float(stated["seconds"]),
        )
    except (LookupError, TypeError, ValueError):
        return None


def is_worth_using(training: Mapping[str, Any]) -> bool:
    """True unless training measured its gain and found none."""
    return (gain := gain_in(training)) is None or gain.is_shown
