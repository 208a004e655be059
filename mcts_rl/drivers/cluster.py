"""What searches over workers have in common: rounds of requests, some of which go unanswered."""

import functools
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

from mcts_rl.drivers.config import SearchConfig
from mcts_rl.drivers.driver import Request, can_share, check_parallel
from mcts_rl.drivers.serial import TreeSearch
from mcts_rl.errors import SettingError
from mcts_rl.parallel.actors import Actor, new_actor_pool
from mcts_rl.search.protocols import Traits
from mcts_rl.worlds.world import World


class ClusterSearch(TreeSearch):
    """Sends requests to the workers, each of which runs a `member`.

    The request None only measures the delay. The answer None means that the worker was lost.
    """

    restricts = False

    member: Callable[[Callable[[], World], Request], Actor]

    def __init__(self, world: World, request: Request, spare_slots: int = 1) -> None:
        super().__init__(world, request, spare_slots)
        self._game = world.simulator
        self._cluster = request.cluster
        self._make = functools.partial(self.member, world.blueprint(), request.for_worker())
        self._start_actors()

    @staticmethod
    def supports(traits: Traits, request: Request) -> bool:
        config = request.config
        if config.workers:
            check_parallel(request)
        elif config.spread != "trees" or config.exchanges != SearchConfig.exchanges:
            raise SettingError("spread and exchanges are for a search over workers; give workers=N")
        return bool(config.workers) and can_share(traits, request) and not traits.sampled_actions

    def _start_actors(self) -> None:
        size = self._config.workers or 1
        timed = self._config.seconds is not None
        self._actors = new_actor_pool(self._make, size, self._cluster, timed)
        self._busy = dict[int, Future[Any]]()
        self._lost = set[int]()
        for _ in range(2):  # the first opens the connections
            started = time.perf_counter()
            self._ask(dict.fromkeys(range(self._actors.size)), None)
        self._lag = time.perf_counter() - started  # what a round takes, beyond its work

    def forget(self) -> None:
        super().forget()
        if self._lost:
            self._start_actors()

    def _nodes(self) -> None:
        return None

    def _idle(self, deadline: float | None) -> list[int]:
        """The members that can take a request. Answers that came too late are dropped."""
        wait(self._busy.values(), None if deadline is None else 0)
        self._collect()
        return sorted(set(range(self._actors.size)) - self._lost - self._busy.keys())

    def _ask(self, requests: dict[int, Any], until: float | None) -> dict[int, Any]:
        """The answers that arrive in time, in the order of their members."""
        try:
            for member, request in requests.items():
                self._busy[member] = self._actors.ask(member, request)
            seconds = None if until is None else max(0, until - time.perf_counter())
            wait([self._busy[member] for member in requests], seconds)
        except BaseException:
            self._actors.halt()
            raise
        return {member: got for member, got in self._collect().items() if member in requests}

    def _collect(self) -> dict[int, Any]:
        done = sorted(member for member, future in self._busy.items() if future.done())
        answers = {member: self._busy.pop(member).result() for member in done}
        self._lost |= {member for member, answer in answers.items() if answer is None}
        return {member: answer for member, answer in answers.items() if answer is not None}
