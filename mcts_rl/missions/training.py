"""Fitting the slot prior to the exact solutions of generated missions."""

import dataclasses
import functools

import numpy as np

from mcts_rl.drivers.config import SearchConfig
from mcts_rl.drivers.driver import Request
from mcts_rl.drivers.exact import EXACT, ExactSearch
from mcts_rl.errors import SettingError
from mcts_rl.missions import rules
from mcts_rl.missions.features import GROUPS, SlotFeatures, features
from mcts_rl.missions.generating import random_mission
from mcts_rl.missions.world import MissionWorld
from mcts_rl.parallel.jobs import Jobs, run_all
from mcts_rl.priors.bradley_terry import Batch
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.priors.patterns import PatternPrior, fit_groups, from_fit
from mcts_rl.progress import track
from mcts_rl.rng import draw_seed, private_generator

_FREE_SHARE = 0.15
_FREE_RESOLUTION = 22.5  # finer slots would make a free sequence take seconds
_CHUNK = 50  # missions in one task, and so in one batch of contests


def fit_missions(count: int, seed: int | None, jobs: Jobs) -> PatternPrior:
    """Each choice on a mission's best flight is a contest among the slots that were open."""
    solve = functools.partial(_solve_chunk, draw_seed(private_generator(seed)))
    chunks = [range(start, min(start + _CHUNK, count)) for start in range(0, count, _CHUNK)]
    solved = (batch for chunk in run_all(solve, chunks, jobs) for batch in chunk)
    batches = list(track(solved, "Solving mission", count))
    joined = [_joined(batches[chunk.start : chunk.stop]) for chunk in chunks]
    positions = sum(len(batch.counts) for batch in batches)
    notes = {"source": "generated missions", "games": count, "positions": positions}
    return from_fit(SlotFeatures(), fit_groups(GROUPS, joined), notes)


def _solve_chunk(seed: int, numbers: range) -> list[Batch]:
    return [_solve(private_generator(seed, number)) for number in numbers]


def _solve(generator: np.random.Generator) -> Batch:
    is_free = generator.random() < _FREE_SHARE
    mission = random_mission(generator, is_free)
    resolution = _FREE_RESOLUTION if is_free else mission.resolution
    world = MissionWorld(None, dataclasses.replace(mission, resolution=resolution))
    world.shift_slots(generator)
    search = ExactSearch(world, Request(EXACT, SearchConfig(), EvaluatorConfig()))
    try:
        line = search.plan(generator, None).line
    except SettingError:  # too large to solve
        return _solve(generator)
    simulator, flight, contests = world.simulator, world.present, []
    actions = np.empty(world.traits.action_count, np.int32)
    teams = np.zeros((len(actions), len(GROUPS)), np.int32)
    for action in line:
        if (count := rules.legal(simulator.grid, flight, actions)) > 1:
            features(simulator.grid, flight, actions, count, teams)
            winner = np.flatnonzero(actions[:count] == action)
            contests.append(Batch(teams[:count].astype(np.int16), np.array([count]), winner))
        rules.play(simulator.grid, simulator.arcs, flight, action)
    return _joined(contests)


def _joined(batches: list[Batch]) -> Batch:
    starts = np.cumsum([0, *(len(batch.teams) for batch in batches[:-1])])
    return Batch(
        np.concatenate([batch.teams for batch in batches]),
        np.concatenate([batch.counts for batch in batches]),
        np.concatenate(
            [batch.winners + start for batch, start in zip(batches, starts, strict=True)]
        ),
    )
