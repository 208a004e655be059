"""Fitting the slot prior to the best flights of generated missions."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from mcts_rl.compile.jit import compiled
from mcts_rl.drivers.config import SearchConfig
from mcts_rl.drivers.driver import Request
from mcts_rl.drivers.exact import EXACT, ExactSearch
from mcts_rl.errors import SettingError
from mcts_rl.missions import rules
from mcts_rl.missions.beam import beam_search
from mcts_rl.missions.features import GROUPS, SlotFeatures, features
from mcts_rl.missions.generating import random_mission, random_tour, widened
from mcts_rl.missions.world import MissionWorld
from mcts_rl.parallel.jobs import Jobs, run_all
from mcts_rl.priors.bradley_terry import Batch
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.priors.patterns import PatternPrior, fit_groups, from_fit
from mcts_rl.progress import track
from mcts_rl.rng import draw_seed, private_generator

_TOUR_SHARE, _FREE_SHARE, _WIDE_SHARE = 0.03, 0.15, 0.6
_CATALOGUE_SIZES = 500, 3000  # the least and most bodies for a tour
_WIDTH = 60  # of the beam that searches a tour
_FREE_RESOLUTION, _WIDE_RESOLUTION = 22.5, 16.0  # finer slots would take seconds
_MEMORY = 4.0  # MB for exact search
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
    """The contests of one random mission. A tour is solved by beam search, and others exactly."""
    is_tour, is_free, is_wide = generator.random(3) < (_TOUR_SHARE, _FREE_SHARE, _WIDE_SHARE)
    if is_tour:
        mission = random_tour(generator, int(generator.integers(*_CATALOGUE_SIZES)))
    else:
        mission = random_mission(generator, is_free)
        if is_wide:
            mission = dataclasses.replace(widened(generator, mission), resolution=_WIDE_RESOLUTION)
        mission = dataclasses.replace(mission, resolution=_FREE_RESOLUTION) if is_free else mission
    world = MissionWorld(None, mission)
    world.shift_slots(generator)
    if is_tour:
        return _contests(world, beam_search(world, _WIDTH))
    search = ExactSearch(world, Request(EXACT, SearchConfig(memory=_MEMORY), EvaluatorConfig()))
    try:
        return _contests(world, search.plan(generator, None).line)
    except SettingError:  # too large to solve
        return _solve(generator)


def _contests(world: MissionWorld, line: Sequence[int]) -> Batch:
    arguments = (*world.simulator[:3], world.present)
    actions = np.empty(world.traits.action_count, np.int32)
    teams = np.zeros((len(actions), len(GROUPS)), np.int32)
    contests = [Batch(teams[:0].astype(np.int16), np.zeros(0, int), np.zeros(0, int))]
    for action in line:
        if (count := compiled(rules.legal)(*arguments, actions)) > 1:
            compiled(features)(*arguments, actions, count, teams)
            winner = np.flatnonzero(actions[:count] == action)
            contests.append(Batch(teams[:count].astype(np.int16), np.array([count]), winner))
        compiled(rules.play)(*arguments, action)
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
