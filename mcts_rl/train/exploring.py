"""Targets from rollouts of the prior, for one player where noise hides the effect of one step.

Several rollouts start from one state and meet the same chance. Every step of each is a sample of
its action's advantage, and the target moves the prior's probabilities in proportion to that. So a
target costs one step of the world, and not a search of its own.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from mcts_rl.compile.jit import Array, compiled, kernel
from mcts_rl.compile.pinning import pin
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.priors.guide import GAMMA, Advisor
from mcts_rl.priors.workspace import workspace_at
from mcts_rl.rng import private_generator
from mcts_rl.search.advantages import generalised_advantages, less_shared_luck
from mcts_rl.search.factored import FactoredSimulator
from mcts_rl.search.guided_rollouts import step_key
from mcts_rl.train.choices import Choices
from mcts_rl.train.pattern_fit import blank_prior
from mcts_rl.train.subject import Subject
from mcts_rl.worlds.registry import start_episode, world_of
from mcts_rl.worlds.world import Restart

_LAMBDA = 0.95
_STEP = 1.5  # how far a target moves for an advantage of one standard deviation
_LARGEST_ADVANTAGE = 3.0  # in standard deviations
_FLATTENING = 0.995  # scales the logits in each round, so that the prior keeps exploring


class Explorer:
    """A one-player world in which a prior plays from the start, compiled where it can be."""

    def __init__(self, make_env: Callable[[], Any]) -> None:
        self._env = make_env()
        self._world: Any = None
        self._prior: Any = None

    def run(self, seed: int, prior: Any, work: Callable[..., Any], model: Any = None) -> Any:
        """Call `work` with a `FactoredSimulator`, the prior's advisor, and the steps left.

        A `model` takes the place of the prior's own.
        """
        episode = start_episode(self._env, seed)
        while True:
            if self._world is None or prior is not self._prior:
                self._take(prior, model, seed)
            try:
                with self._world.visit(*episode.view):
                    return work(self._simulator, self._advisor, self._world.store_root()[1])
            except Restart as restart:
                self._world = None if restart.replaces_world else self._world

    def _take(self, prior: Any, model: Any, seed: int) -> None:
        world: Any = self._world or world_of(self._env)
        guide = world.load_prior(prior)
        world = world if world.can_compile(EvaluatorConfig(guide)) else world.in_python()
        if world is not self._world:
            world.reset(private_generator(seed))
            world.allocate(1)
        self._world = world
        self._prior = prior
        self._is_compiled = world.traits.compiled
        self._advisor = Advisor(guide, world.traits.kernels if self._is_compiled else None, model)
        self._simulator = world.factored(False, self._advisor)

    def callable(self, function: Any) -> Any:
        return compiled(function) if self._is_compiled else function


class _Log(NamedTuple):
    """The prior's inputs and outputs in one rollout of at most H steps."""

    numbers: Array  # float64 [H, D]
    rows: Array  # float64 [H, A, F]
    logits: Array  # float64 [H, M]; minus infinity for an illegal action
    taken: Array  # int64 [H, heads]
    values: Array  # float64 [H]
    row: Array  # float64, working space


def _roll_out(
    simulator: FactoredSimulator, log: _Log, workspace: int, scenario: int, key: int, rewards: Array
) -> tuple[int, bool]:
    """Return its steps, and whether the episode ended."""
    simulator.restore(0)
    for step in range(len(rewards)):
        simulator.suggest(log.row, 1.0, key + 7919 * step)
        simulator.seed(_note(log, workspace, scenario, step))
        rewards[step], ended = simulator.act(log.row)
        if ended:
            return step + 1, True
    return len(rewards), False


@kernel
def _note(log: _Log, workspace: int, scenario: int, step: int) -> int:
    """Copy the prior's inputs and outputs. Return the key of the step's chance."""
    space = workspace_at(workspace)
    log.values[step] = space.values[0]
    for index in range(len(space.numbers)):
        log.numbers[step, index] = space.numbers[index]
    for action in range(log.rows.shape[1]):
        for column in range(log.rows.shape[2]):
            log.rows[step, action, column] = space.rows[action, column]
    for output in range(len(space.logits)):
        log.logits[step, output] = -np.inf
    for index in range(space.length[0]):
        log.logits[step, space.allowed[index]] = space.logits[space.allowed[index]]
    for head in range(len(space.taken)):
        log.taken[step, head] = space.taken[head]
    return step_key(scenario, step)


class ExploringTeacher:
    """At each call it plays `count` rollouts from one seed. `improved` makes their targets."""

    is_noisy = True

    def __init__(self, subject: Subject, count: int, most_steps: int) -> None:
        self._subject = subject
        self._count = count
        self._most_steps = most_steps
        self._prior: Any = blank_prior(subject)

    def __getstate__(self) -> dict[str, Any]:
        return {name: own for name, own in vars(self).items() if name not in ("_explorer", "_log")}

    def with_prior(self, prior: Any) -> "ExploringTeacher":
        self._prior = prior or self._prior
        return self

    @functools.cached_property
    def _explorer(self) -> Explorer:
        return Explorer(self._subject.make_env)

    @functools.cached_property
    def _log(self) -> _Log:
        actions = self._subject.actions
        reading = self._subject.reading
        steps = self._most_steps
        features = actions.count * bool(reading.features), len(reading.features)
        log = _Log(
            numbers=np.zeros((steps, reading.size)),
            rows=np.zeros((steps, *features)),
            logits=np.zeros((steps, actions.head_sizes.sum())),
            taken=np.zeros((steps, len(actions.head_sizes)), np.int64),
            values=np.zeros(steps),
            row=np.zeros(len(actions.parts.sizes)),
        )
        return pin(log)

    def __call__(self, seed: int) -> tuple[Choices, Array]:
        """Choices whose policy is the prior's own, and each step's advantage."""
        return self._explorer.run(seed, self._prior, functools.partial(self._play, seed))

    def _play(
        self, seed: int, simulator: Any, advisor: Advisor, steps_left: int | None
    ) -> tuple[Choices, Array]:
        log = self._log
        roll_out = self._explorer.callable(_roll_out)
        kept = list[Any]()
        scenario, *keys = private_generator(seed, 1).integers(2**48, size=self._count + 1).tolist()
        rewards, values = np.zeros((2, self._count, self._most_steps))
        for index, key in enumerate(keys):
            length, ended = roll_out(simulator, log, advisor.address, scenario, key, rewards[index])
            kept.append(
                [
                    column[:length].copy()
                    for column in (log.numbers, log.rows, log.logits, log.taken)
                ]
            )
            values[index, :length] = log.values[:length]
            if not ended or length == steps_left:  # it was only cut short
                rewards[index, length - 1] += GAMMA * log.values[length - 1]
        lengths = np.array([len(own[0]) for own in kept])
        gains = np.zeros(rewards.shape)
        played = np.arange(self._most_steps) < lengths[:, None]
        generalised_advantages(rewards, lengths, GAMMA, values, _LAMBDA, gains)
        numbers, rows, logits, outputs = map(np.concatenate, zip(*kept, strict=True))
        heads = np.split(
            logits * _FLATTENING, np.cumsum(self._subject.actions.head_sizes)[:-1], axis=1
        )
        policy = np.hstack([special.softmax(head, axis=1) for head in heads], dtype=np.float32)
        np.put_along_axis(taken := np.zeros_like(policy), outputs, 1, axis=1)
        returns = (values + gains)[played, None].astype(np.float32)
        players = np.zeros(len(numbers), np.int64)
        choices = Choices(
            lengths, numbers, rows, np.isfinite(logits), players, taken, policy, returns
        )
        return choices, less_shared_luck(gains, played, self._count)


def improved(choices: Choices, advantages: Array) -> Choices:
    """On average an action's share grows by its advantage, in units of their spread.

    One step's target may be negative for an action that did badly.
    """
    scaled = (advantages - advantages.mean()) / (advantages.std() + 1e-12)
    step = _STEP * scaled.clip(-_LARGEST_ADVANTAGE, _LARGEST_ADVANTAGE)[:, None]
    return choices._replace(
        policy=(choices.policy + step * (choices.taken - choices.policy)).astype(np.float32)
    )
