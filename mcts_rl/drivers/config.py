"""The settings of a search."""

import os
from dataclasses import dataclass

from mcts_rl.errors import SettingError, in_callers_terms, real_number, unknown, whole_number
from mcts_rl.files import PathLike
from mcts_rl.priors.config import ROLLOUTS
from mcts_rl.search.alpha_beta import MOST_PLIES

# In the order of the constants in search.tree and search.choice.
SELECTIONS = ("ucb1", "ucb1-tuned", "puct", "epsilon-greedy", "gumbel", "regret")
FINALS = ("visits", "mean", "ucb")
_BACKUPS = ("mean", "max", "minimax", "mixed")
_SEARCHES = ("tree", "sequence", "policy", "novelty", "pbvi")
_SPREADS = ("trees", "children", "leaves")
SWITCHES = (
    "settle",
    "solver",
    "prune",
    "reuse",
    "merge",
    "heuristic",
    "order",
    "twin",
    "belief",
    "transpositions",
)
TREE_KEYS = {"nodes", "depth", "selection", "c", "order", "bias", "rave", "blend", "noise"}
TREE_KEYS |= {"expand_after", "widen", "outcomes", "merge", "backup", "rollout", "heuristic", "mix"}
TREE_KEYS |= {"sharpen", "rollouts", "solver", "prune", "traps", "final", "batch", "spread"}
TREE_KEYS |= {"lookahead", "endgame", "transpositions", "grave", "ngrams", "knowledge"}
SHARING_KEYS = ("transpositions", "grave", "ngrams")  # between sequences of moves
TEXTS = ("prior", "policy", "vecnormalize", "features")
BUDGETS = {"simulations", "seconds", "nodes", "depth"}

COUNTS = {
    **dict.fromkeys(("simulations", "nodes"), (1, 2**53)),
    **dict.fromkeys(("threads", "workers"), (1, 1024)),
    "depth": (1, MOST_PLIES),
    "traps": (0, MOST_PLIES - 1),
    "lookahead": (0, 12),
    "expand_after": (0, 2**31),
    **dict.fromkeys(("grave", "knowledge"), (0, 10**9)),
    "rollouts": (1, 10**6),
    "horizon": (1, 10**7),
    "particles": (10, 10**6),
    "batch": (1, 4096),
    "exchanges": (0, 10**4),
}
AMOUNTS = {
    **dict.fromkeys(("c", "bias", "rave", "blend"), (0, 1e9)),
    **dict.fromkeys(("noise", "ngrams", "mix", "widen", "outcomes"), (0, 1)),
    "seconds": (1e-6, 1e9),
    "sharpen": (0, 3),
    "endgame": (0, 0.9),
    "gamma": (1e-6, 1),
    "memory": (0.01, 10**5),
}
_CHOICES = {
    "search": _SEARCHES,
    "selection": SELECTIONS,
    "rollout": ROLLOUTS,
    "final": FINALS,
    "backup": _BACKUPS,
    "spread": _SPREADS,
}
# The remedy when one of the TEXTS is given an object.
_FOR_OBJECTS = {
    "prior": "pass any other to the Planner as prior=",
    "policy": "pass any other to the Planner as policy=",
    "vecnormalize": "give the file that VecNormalize.save wrote",
    "features": "write module:function, or pass the function to load_prior as features=",
}


def spec_budget_hint() -> str:
    """To follow advice on `--simulations`, which a command ignores if the spec has a budget."""
    return in_callers_terms("", " (as a key of the agent, if that has its own budget)")


@dataclass(frozen=True, kw_only=True)
class SearchConfig:
    """An agent's settings. The defaults are pure UCT, and docs/agents.md gives each formula.

    Args:
        simulations, seconds, nodes, depth: budgets for each plan. The first to run out ends it.
        settle: stop once the choice cannot change.
        search: grow a tree or, for one player, improve a sequence or a policy, seek novelty, or
            iterate on the values of beliefs.
        selection, c: the rule that picks an action in the tree, and how much it explores.
        prior, order: a prior file or "default"; or else whether to try promising moves first.
        bias, rave, blend: the weights of progressive bias, of RAVE and of the prior, in visits.
        grave: the visits below which a node borrows the RAVE statistics of an ancestor.
        noise: the share of the root's prior that is replaced by noise.
        expand_after: the visits that an action needs before a node follows it.
        widen, outcomes: the exponents of progressive widening over actions and over outcomes.
        merge, backup: whether equal states are one node; how returns are combined.
        transpositions: whether equal states are one node of a compiled tree search.
        ngrams: the share of a rollout's moves that follow what earlier simulations have shown.
        rollout, rollouts, sharpen: the kind, the number for each leaf, and the prior's exponent.
        heuristic, mix: whether a game's heuristic values leaves; its share beside a rollout.
        lookahead, endgame: in a board game, the moves that alpha-beta searches at each leaf, and
            the share of the budget in which it may try to solve the game.
        knowledge: the visits at which a node is checked for what the game can tell for certain.
        gamma, horizon: the discount for each step, and the most steps from the root.
        solver, prune, traps: prove returns; drop costly paths; plies at which alpha-beta steps in.
        final, reuse: how the action to play is picked; whether the tree is kept for the next plan.
        memory, batch: megabytes for the tree; leaves that a network or `Batched` judges at once.
        threads, workers, spread, exchanges: one search on several cores; see docs/clusters.md.
        twin: whether search may step a compiled twin in place of a Python environment.
        policy, vecnormalize: "module:function" or a Stable-Baselines3 file, and its statistics.
        belief, particles: whether to plan from the observations alone; the states it then keeps.
        features: "module:function", for a prior that was trained with it.

    Raises:
        Error: if a value is of the wrong type or out of range.
    """

    simulations: int | None = None
    seconds: float | None = None
    nodes: int | None = None
    depth: int | None = None
    settle: bool = False

    selection: str = "ucb1"
    c: float | None = None
    prior: PathLike | None = None
    order: bool | None = None
    bias: float = 0.0
    rave: float = 0.0
    blend: float = 0.0
    noise: float = 0.0

    expand_after: int = 1
    widen: float = 0.0
    outcomes: float = 0.5
    merge: bool = False
    backup: str = "mean"
    rollout: str | None = None
    heuristic: bool = False
    sharpen: float = 1.0
    rollouts: int = 1
    mix: float = 0.0
    gamma: float = 1.0
    horizon: int | None = None

    solver: bool = False
    prune: bool = False
    traps: int = 0
    final: str = "visits"
    reuse: bool = True
    memory: float = 512.0
    batch: int = 16

    threads: int = 1
    workers: int | None = None
    spread: str = "trees"
    exchanges: int = 15
    twin: bool = True
    search: str = "tree"
    policy: PathLike | None = None
    vecnormalize: PathLike | None = None
    features: str | None = None
    belief: bool = False
    particles: int | None = None
    grave: int = 0
    ngrams: float = 0.0
    transpositions: bool = False
    lookahead: int = 0
    endgame: float = 0.0
    knowledge: int = 0

    def __post_init__(self) -> None:
        for key, (least, most) in COUNTS.items():
            if self._is_set(key):
                whole_number(key, getattr(self, key), least, most)
        for key, (low, high) in AMOUNTS.items():
            if self._is_set(key):
                real_number(key, getattr(self, key), low, high)
        for key, words in _CHOICES.items():
            if self._is_set(key) and getattr(self, key) not in words:
                raise unknown(key, getattr(self, key), words)
        for key in SWITCHES:
            if self._is_set(key) and not isinstance(getattr(self, key), bool):
                raise SettingError(f"{key} must be true or false, not {getattr(self, key)!r}")
        if self.particles is not None and not self.belief:
            raise SettingError("particles is for belief=true; add that, or leave it out")
        for key in TEXTS:
            if not isinstance(getattr(self, key), str | os.PathLike | None):
                raise SettingError(
                    f"a SearchConfig's {key} must be a path or a name; {_FOR_OBJECTS[key]}"
                )

    def _is_set(self, key: str) -> bool:
        """Whether `key` holds anything but the None that leaves the choice to the planner."""
        return getattr(self, key) is not None or getattr(SearchConfig, key) is not None
