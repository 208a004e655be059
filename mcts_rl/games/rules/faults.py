"""What is said when a user's function breaks its contract, compiled or not."""

from typing import Any

from mcts_rl.compile.diagnosis import fault_at
from mcts_rl.errors import EnvError

NO_ACTION = (
    "`legal` allowed no action, or no value of one of its parts. `step` must return mcts_rl.ENDED "
    "when nothing is left to do"
)
NO_PLAYER = (
    "`step` or `start` returned a player who does not exist. Players count from 0, and the rules' "
    "`players` says how many there are"
)
BAD_REWARD = "`step` paid a reward that is NaN or infinite, or more than `max_return` allows"
BAD_HEURISTIC = "`heuristic` wrote a NaN or an infinity"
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
    "resample_hidden": "nothing, and change `state`",
}


def wrong_return(function: Any, name: str, found: str) -> EnvError:
    advice = f"`{name}` returns {found}. It must return {_RETURNS[name]}"
    return fault_at(function, function.__code__.co_firstlineno, advice)
