"""The messages for a user's function that breaks its contract, compiled or not."""

import difflib
import inspect
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from mcts_rl.compile.diagnosis import fault_at
from mcts_rl.compile.user_code import plain, rebinding_line
from mcts_rl.errors import EnvError
from mcts_rl.games.rules.base import ARGUMENTS

NO_ACTION = (
    "`legal` allowed no action, or no value of one of its parts. `step` must return mcts_rl.ENDED "
    "when nothing is left to do"
)
NO_PLAYER = (
    "`step` or `start` returned a player who does not exist. Players count from 0, and the rules' "
    "`players` says how many there are"
)
BAD_REWARD = (
    "`step` paid a reward that is NaN or infinite, or beyond the rules' `max_return` if they have "
    "one. To see the values there, make the CompiledEnv with compiled=False"
)
BAD_HEURISTIC = "`heuristic` wrote a NaN or an infinity. Write a finite value for each player"
BAD_REWIND = (
    "`rewind` must go back to the start of the deal, write the legal actions that were played "
    "since, and return their number and who moved first"
)
NOT_ZERO_SUM = (
    "the two players' rewards do not cancel. Give the other player the negative, or set "
    "`zero_sum = False` in the rules"
)
_RETURNS = {
    "step": "who moves next, as a whole number from 0, or mcts_rl.ENDED",
    "start": "nothing, or who moves first",
    "legal": "nothing, and set `mask[action] = True` for each legal action",
    "observe": "nothing, and write into `out`, as in `out[0] = state.stock`",
    "heuristic": "nothing, and write `values[player]`",
    "features": "nothing, and write `out[action, column]`",
    "afterstate": "the reward, as a number",
    "resample_hidden": "nothing, and change `state`",
    "likelihood": "the observation's probability density, as a number",
    "rewind": "two whole numbers: how many actions it wrote, and who moved first",
}


def wrong_return(function: Any, name: str, found: str) -> EnvError:
    advice = f"`{name}` returns {found}. It must return {_RETURNS[name]}"
    return fault_at(function, function.__code__.co_firstlineno, advice)


def refuse_rebinding(function: Any, roles: Sequence[str]) -> None:
    """An assignment to an argument's name would never reach the caller."""
    for role, name in zip(roles, function.__code__.co_varnames, strict=False):
        if role not in ("action", "player", "rng") and (line := rebinding_line(function, name)):
            example = ".field" if role in ("state", "params") else "[:]"
            advice = (
                f"The caller never sees a new value of `{name}`. Write into it, as in "
                f"`{name}{example} = ...`"
            )
            raise fault_at(function, line, advice)


def misnamed(rules: Any, absent: Iterable[str]) -> str | None:
    """A message, if a function of the rules looks like a misnamed one of the `absent` ones."""
    for name, hook in itertools.product(dir(rules), sorted(absent)):
        code = getattr(plain(inspect.getattr_static(rules, name)), "__code__", None)
        if code and code.co_varnames[0:1] != ("self",):
            is_alike = hook in name or name in hook or difflib.get_close_matches(name, [hook])
            taken = code.co_varnames[: code.co_argcount]
            if taken == ARGUMENTS[hook] or (is_alike and len(taken) == len(ARGUMENTS[hook])):
                return (
                    f"nothing calls `{name}`; did you mean `{hook}`? Put helpers outside the class"
                )
    return None
