"""Planning by seeking novel states, until one of them pays."""

import itertools
import math
import time
from typing import Any

import numpy as np

from mcts_rl.drivers.driver import Driver, MemoryMeter, Request
from mcts_rl.drivers.plan import Plan
from mcts_rl.errors import SettingError
from mcts_rl.search.budget import spend
from mcts_rl.search.novelty import Archive, Path
from mcts_rl.search.protocols import Traits
from mcts_rl.worlds.world import DEFAULT_HORIZON, World

_TRIES = 3  # paths that a plan checks by playing them
_WIDEST = 16  # actions tried in a simulation
_NOVEL_TURNS = 3  # with a guide, one simulation in so many goes by novelty
_STRAYING = 0.01  # the probability left for other actions than a policy's


class NoveltySearch(Driver):
    _world: Any  # it is `mergeable`

    def __init__(self, world: World, request: Request) -> None:
        super().__init__(world, request)
        self._meter = MemoryMeter(world, request.config.memory * 2**19)  # half is for keys
        self._policy = request.evaluator.policy
        self._advisor = request.evaluator.new_advisor(self._traits)
        self.forget()

    @staticmethod
    def supports(traits: Traits, request: Request) -> bool:
        if request.config.search == "novelty" and (traits.stochastic or not traits.mergeable):
            raise SettingError(
                "search=novelty needs actions that can be listed, state that can be compared, and "
                "no chance; leave it out"
            )
        return request.config.search == "novelty"

    def forget(self) -> None:
        survey = self._traits.survey
        simulator = self._world.simulator
        self._archive = Archive(simulator, survey.counters, survey.usual_reward, self._config.gamma)
        self._archive.has_room = self._meter.add
        if self._advisor:
            self._archive.odds_at_cursor = self._odds
        self._meter.keep(0)
        self._kept: tuple[int, ...] = ()  # the best line, which has been played
        self._is_stuck = False
        self._closing_seconds = 0.0

    def _odds(self) -> dict[int, float]:
        simulator = self._world.simulator
        legal = simulator.legal_actions()
        if self._policy:
            own = self._policy.index(simulator)
            return {
                action: 1 - _STRAYING if action == own else _STRAYING / len(legal)
                for action in legal
            }
        self._advisor.ask_at(simulator)
        return dict(zip(legal, self._advisor.odds().tolist(), strict=True))

    def plan(self, generator: np.random.Generator, deadline: float | None) -> Plan:
        world = self._world
        config = self._config
        kept = self._kept
        if self._is_stuck or not (config.reuse and self._meter.has_room):
            self.forget()
        world.check_not_over()
        archive = self._archive
        steps_left = world.start_merging()[1]
        legal = np.array(world.simulator.legal_actions())
        horizon = config.horizon or steps_left or DEFAULT_HORIZON
        archive.start(min(horizon, steps_left or horizon))
        idle = archive.play(())
        best = max(idle, archive.play(kept[1:]), key=_merit)
        has_goal = best.value > idle.value
        is_exhausted = False
        turns = itertools.count(1)

        def run(count: int, _: int) -> tuple[int, bool]:
            nonlocal has_goal, is_exhausted
            for done in range(count):
                is_first = bool(archive.root.untried)
                if config.settle and has_goal and not is_first:
                    return done, True
                width = 1 if has_goal and not is_first else min(_WIDEST, self._traits.branching)
                if self._advisor and not is_first and next(turns) % _NOVEL_TURNS:
                    went_on = True
                    is_notable = archive.follow(width)
                else:
                    went_on, is_notable = archive.expand(width)
                has_goal = has_goal or is_notable
                is_exhausted = not went_on
                self._note_result()
                if is_exhausted:
                    return done, True
            world.check_traits()
            return count, False

        with self._timing(deadline):
            done = spend(run, config.simulations, deadline and deadline - self._closing_seconds)
        closing = time.perf_counter()
        for _ in range(_TRIES):
            paths = archive.best_paths()
            hoped = max(paths.values(), key=_merit, default=idle)
            if _merit(hoped) <= _merit(best) or hoped.value <= idle.value:
                break
            best = max(best, found := archive.play(hoped.actions), key=_merit)
            if found.actions == hoped.actions and found.ends == hoped.ends:
                break
        world.check_traits()
        self._kept = line = best.actions if best.value > idle.value else ()
        self._is_stuck = is_exhausted and not line
        value = best.value
        if not line:
            safe = max(paths.values(), key=lambda path: (path.value, not path.ends), default=None)
            line = archive.towards_novelty() or (safe.actions if safe else (int(legal[0]),))
            if self._policy:  # unless it is known to end the episode
                own = max(archive.root.odds, key=archive.root.odds.__getitem__)
                line = line if own in paths and paths[own].ends else (own,)
            value = paths[line[0]].value if line[0] in paths else math.nan
        self._closing_seconds = time.perf_counter() - closing
        values = np.array([paths[x].value if x in paths else math.nan for x in legal.tolist()])
        chosen = legal == line[0]
        values[chosen] = value
        visits = np.isfinite(values).astype(np.int64)
        priors = np.full(len(legal), 1 / len(legal))
        return Plan(line[0], value, None, done, line, legal, visits, values, priors, chosen * 1.0)


def _merit(path: Path) -> tuple[float, int]:
    return path.value, -len(path.actions)
