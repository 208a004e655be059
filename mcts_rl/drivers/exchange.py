"""Planning with a tree on each worker. The driver adds up their reports and passes them on."""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, prepare
from mcts_rl.drivers.cluster import ClusterSearch
from mcts_rl.drivers.driver import Request
from mcts_rl.drivers.serial import TreeSearch
from mcts_rl.drivers.threads import ThreadedSearch
from mcts_rl.rng import draw_seed, private_generator
from mcts_rl.search.budget import divide
from mcts_rl.search.exchange import SyncState
from mcts_rl.search.phases import is_settled
from mcts_rl.search.tree import NEVER, ROOT
from mcts_rl.worlds.world import World

_DETAIL = 256  # a report holds the edges that had one in so many of the round's simulations
_NOISE = 1.0  # see `SyncState.perturb`
_LAGS_A_ROUND = 20  # with less time than this, there are fewer exchanges


class _Turn(NamedTuple):
    present: Any
    seed: int
    epoch: int  # a new one makes a worker forget its tree


class _StatsUpdate(NamedTuple):
    turn: _Turn
    rows: Array
    sign: int


class _Task(NamedTuple):
    member: int
    turn: _Turn
    updates: list[_StatsUpdate]
    simulations: int | None
    seconds: float | None


class _TreeWorker:
    """Grows a tree on a worker, and reports what it has gained."""

    def __init__(self, blueprint: Callable[[], Any], request: Request) -> None:
        request = request.for_worker(settle=False)
        self._world = blueprint()
        self._exchanges = request.config.exchanges > 0
        is_threaded = ThreadedSearch.supports(self._world.traits, request)
        self._search = search = (ThreadedSearch if is_threaded else TreeSearch)(
            self._world, request
        )
        self._sync = SyncState(search.tree, self._world.simulator, search.evaluator)
        self._turn = _Turn(b"", 0, -1)

    def halt(self) -> None:
        self._search.halt.set()

    def answer(self, request: _Task | None) -> tuple[int, Array | None]:
        if request is None:
            return 0, None
        deadline = request.seconds and time.perf_counter() + request.seconds
        self._read(request.updates)
        if request.turn != self._turn:
            self._move(request.turn, request.member)
            self._read(request.updates)
        done = self._search.grow(request.simulations, deadline)
        return done, self._sync.report(max(1, done // _DETAIL))

    def _read(self, updates: list[_StatsUpdate]) -> None:
        for turn, rows, sign in updates:
            if turn == self._turn:
                places = self._sync.absorb(rows, sign)
                if sign > 0:
                    self._sync.perturb(places, _NOISE)

    def _move(self, turn: _Turn, member: int) -> None:
        self._sync.remove_noise()
        if turn.epoch != self._turn.epoch:
            self._search.forget()
        generator = private_generator(turn.seed, member)
        self._turn = turn
        self._world.reset(generator)
        self._world.move_to(turn.present)
        self._search.begin(generator)
        self._sync.open(all_told=self._exchanges)


class ExchangeSearch(ClusterSearch):
    member = _TreeWorker

    def __init__(self, world: World, request: Request) -> None:
        super().__init__(world, request)
        self._sync = SyncState(self.tree, self._game, self.evaluator)
        self._epoch = 0
        self._pending: dict[int, list[_StatsUpdate]] = {}
        prepare(is_settled, self.tree, 0)

    def forget(self) -> None:
        super().forget()
        self._epoch += 1
        self._pending = {}

    def begin(self, generator: np.random.Generator) -> None:
        present = self._world.root_state()
        if not self._config.exchanges:
            self._clear()  # the workers report their whole trees again
        self.move_root(generator)
        self._sync.open(all_told=True)
        self._turn = _Turn(present, draw_seed(generator), self._epoch)

    def grow(self, simulations: int | None, deadline: float | None) -> int:
        done = 0
        rounds = self._config.exchanges + 1
        while True:
            left = None if simulations is None else simulations - done
            seconds = None
            if deadline is not None:
                seconds = max(0.0, deadline - time.perf_counter())
                rounds = min(rounds, int(seconds / (_LAGS_A_ROUND * self._lag)))
            rounds = max(rounds, 1)
            share = None if left is None else math.ceil(left / rounds)
            done += self._round(share, seconds and seconds / rounds, deadline)
            rounds -= 1
            if done == simulations or (deadline is not None and rounds == 0):
                break
            if self._config.settle and is_settled(self.tree, (simulations or NEVER) - done):
                break
        return done if self.tree.nodes[ROOT]["visits"] else super().grow(1, None)

    def _round(self, simulations: int | None, seconds: float | None, deadline: float | None) -> int:
        """Without a worker, or the time to ask one, the driver searches by itself."""
        started = time.perf_counter()
        members = self._idle(deadline)
        given = None if seconds is None else seconds - 1.5 * self._lag
        if not members or (given is not None and given <= 0):
            self._lag *= 0.9
            return super().grow(simulations, None if seconds is None else started + seconds)
        requests = {
            member: _Task(member, self._turn, self._pending.pop(member, []), share, given)
            for member, share in zip(members, divide(simulations, len(members)), strict=False)
        }
        until = deadline and min(deadline, started + 1.5 * (seconds or 0))
        answers = self._ask(requests, until)
        for _, rows in answers.values():
            self._sync.absorb(rows, is_news=True)
        if self._config.exchanges:
            self._post({member: rows for member, (_, rows) in answers.items()})
        if given is not None and simulations is None:
            lag = max(time.perf_counter() - started - given, 1e-4)
            self._lag += (lag - self._lag) / (2 if lag > self._lag else 8)
        return sum(count for count, _ in answers.values())

    def _post(self, reports: dict[int, Array]) -> None:
        """All get the sum of the reports, and each then takes its own away."""
        news = _StatsUpdate(self._turn, self._sync.report(1), 1)
        for member in set(range(self._actors.size)) - self._lost:
            updates = [old for old in self._pending.get(member, ()) if old.turn == self._turn]
            own = [_StatsUpdate(self._turn, reports[member], -1)] if member in reports else []
            self._pending[member] = [*updates, news, *own]
