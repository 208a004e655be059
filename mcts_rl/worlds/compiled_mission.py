"""The `Simulator` for missions."""

from typing import NamedTuple

from mcts_rl.compile.jit import Array, Record, as_int64, copy_bytes, expose_methods, inlined
from mcts_rl.games.trajectory import rules
from mcts_rl.games.trajectory.arcs import Arcs
from mcts_rl.games.trajectory.features import features
from mcts_rl.games.trajectory.grid import Grid
from mcts_rl.games.trajectory.rules import COMPLETE, FAILED, FLIGHT
from mcts_rl.games.trajectory.shortlist import offer
from mcts_rl.priors.patterns import Weights, team_strength
from mcts_rl.rng import random_fraction
from mcts_rl.search.simulator import ENDED

_BYTES = FLIGHT.itemsize


class CompiledMission(NamedTuple):
    """A mission of A actions and G feature groups. Its methods run only in compiled code."""

    grid: Grid
    arcs: Arcs
    flight: Record  # the cursor
    slots: Array  # FLIGHT
    shortlist: Array  # FLIGHT; every complete flight is offered to it
    weights: Weights
    rolls_out: bool
    sharpen: float  # 0 makes rollouts uniform
    gamma: float
    rng: Record
    # Working space.
    actions: Array  # int32 [A]
    strengths: Array  # float64 [A]
    teams: Array  # int32 [A, G]

    def save(self, slot: int) -> None:
        copy_bytes(self.slots[slot], self.flight, _BYTES)

    def restore(self, slot: int) -> None:
        copy_bytes(self.flight, self.slots[slot], _BYTES)

    def legal(self, actions: Array, priors: Array) -> int:
        count = rules.legal(self.grid, self.flight, actions)
        total = _weigh(self, actions, count, 1.0, priors)
        for index in range(count):
            priors[index] /= total
        return count

    def step(self, action: int) -> tuple[float, int, int]:
        reward = rules.play(self.grid, self.arcs, self.flight, as_int64(action))
        if self.flight.phase == COMPLETE:
            offer(self.shortlist, self.flight)
        return reward, ENDED if self.flight.phase in (COMPLETE, FAILED) else 0, 0

    def evaluate(self, steps_left: int, moves: Array) -> tuple[float, int]:
        total, discount, count, player = 0.0, 1.0, 0, 0
        while self.rolls_out and count < steps_left and player != ENDED:
            action = _draw_action(self)
            reward, player, _ = self.step(action)
            total, discount = total + discount * reward, discount * self.gamma
            moves[count], count = 2 * action, count + 1
        return total, count


expose_methods(CompiledMission)


@inlined
def _weigh(mission: CompiledMission, actions: Array, count: int, power: float, out: Array) -> float:
    """Write the strength of each action to some `power`, and return their sum."""
    total, uniform = 0.0, power == 0 or len(mission.weights.offsets) == 0
    if not uniform:
        features(mission.grid, mission.flight, actions, count, mission.teams)
    for index in range(count):
        strength = 1.0 if uniform else team_strength(mission.weights, mission.teams[index])
        out[index] = strength if uniform or power == 1 else strength**power
        total += out[index]
    return total


@inlined
def _draw_action(mission: CompiledMission) -> int:
    count = rules.legal(mission.grid, mission.flight, mission.actions)
    mark = _weigh(mission, mission.actions, count, mission.sharpen, mission.strengths)
    mark *= random_fraction(mission.rng)
    for index in range(count - 1):
        mark -= mission.strengths[index]
        if mark < 0:
            return mission.actions[index]
    return mission.actions[count - 1]
