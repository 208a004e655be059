"""Planning with a separate search on each core, whose results are then joined at the root.

This is root parallelisation (Chaslot, Winands and van den Herik 2008). It serves wherever one tree
cannot be shared: with chance, with `backup=max`, and in worlds that are stepped from Python.
"""

import dataclasses
import functools
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.drivers.batched import BatchedSearch, FunctionBatches
from mcts_rl.drivers.config import SearchConfig
from mcts_rl.drivers.driver import Driver, Request, can_share, check_parallel
from mcts_rl.drivers.graph import GraphSearch
from mcts_rl.drivers.mixed import MixedSearch
from mcts_rl.drivers.novelty import NoveltySearch
from mcts_rl.drivers.pbvi import PointBasedSearch
from mcts_rl.drivers.plan import Plan, read_plan
from mcts_rl.drivers.policy import PolicySearch
from mcts_rl.drivers.rollouts import RolloutSearch
from mcts_rl.drivers.sequence import SequenceSearch
from mcts_rl.drivers.serial import TreeSearch
from mcts_rl.errors import SettingError, argument
from mcts_rl.parallel.actors import ActorPool, new_actor_pool
from mcts_rl.parallel.processes import core_count
from mcts_rl.rng import draw_seed, private_generator
from mcts_rl.search.budget import divide
from mcts_rl.search.protocols import Traits
from mcts_rl.search.value_iteration import compile_solver
from mcts_rl.worlds.world import Restart, World

ONE_CORE: list[type[Driver]] = [
    PointBasedSearch,
    SequenceSearch,
    RolloutSearch,
    PolicySearch,
    NoveltySearch,
    MixedSearch,
    BatchedSearch,
    FunctionBatches,
    GraphSearch,
    TreeSearch,
]


def _one_core(world: World, request: Request) -> Driver:
    return next(kind for kind in ONE_CORE if kind.supports(world.traits, request))(world, request)


class _Task(NamedTuple):
    present: Any
    seed: int
    epoch: int  # a new one makes a worker forget its tree
    seconds: float | None


class _SearchWorker:
    """Runs one search on a worker. It need not warn, as the driver's own search does."""

    def __init__(self, blueprint: Callable[[], World], request: Request) -> None:
        self._world = blueprint()
        self._request = request
        self._epoch = -1
        self._world.seconds = request.config.seconds
        self._driver = None if self._world.traits.provisional else _one_core(self._world, request)

    def halt(self) -> None:
        if isinstance(self._driver, TreeSearch):
            self._driver.halt.set()

    def answer(self, task: _Task) -> Plan:
        deadline = None if task.seconds is None else time.perf_counter() + task.seconds
        world = self._world
        generator = private_generator(task.seed)
        if task.epoch != self._epoch:
            self._epoch = task.epoch
            world.reset(generator)
            if self._driver:
                self._driver.forget()
        while True:
            try:
                with world.enter(task.present):
                    if not self._driver and self._request.config.search != "tree":
                        world.survey()
                    self._driver = self._driver or _one_core(world, self._request)
                    return self._driver.plan(generator, deadline)
            except Restart:
                self._driver = None


def _warm_up(request: Request) -> None:
    warnings.simplefilter("ignore")
    Driver.get_ready(request)
    compile_solver()


def _count(request: Request) -> int:
    """How many searches run, with the driver's own. No more threads run than there are cores."""
    config = request.config
    if request.cluster:
        count = (config.workers or 1) + 1
    else:
        count = min(config.threads, core_count()) * (config.workers or 1)
    return min(count, config.simulations or count)


class IndependentSearch(Driver):
    def __init__(self, world: World, request: Request) -> None:
        super().__init__(world, request)
        config = self._config
        self._request = request
        self._epoch = 0
        self._lag = 0.0
        self._count = count = _count(request)
        share = divide(config.simulations, count)[0]
        serial = {"threads": 1, "workers": None, "memory": max(0.01, config.memory / count)}
        own = config.simulations and config.simulations - (share or 0) * (count - 1)
        self._own = _one_core(world, request.for_worker(simulations=own, **serial))
        self._make = functools.partial(
            _SearchWorker, world.blueprint(), request.for_worker(simulations=share, **serial)
        )
        self._actors = self._start()

    def _start(self) -> ActorPool | None:
        request = self._request
        size = self._count - 1
        if size == 0:
            return None
        if request.cluster or self._traits.compiled or request.processes is None:
            return new_actor_pool(
                self._make, size, request.cluster, self._config.seconds is not None
            )
        return request.processes.serve(self._make, size)

    @staticmethod
    def get_ready(request: Request) -> None:
        Driver.get_ready(request)
        if request.processes and not request.cluster:
            request.processes.serve(
                functools.partial(_warm_up, request.for_worker()), _count(request) - 1
            )

    @staticmethod
    def supports(traits: Traits, request: Request) -> bool:
        config = request.config
        shares = can_share(traits, request) and not (config.workers and traits.sampled_actions)
        if shares or (config.threads == 1 and not config.workers):
            return False
        if not traits.sendable:
            asked = "workers" if config.workers else "threads"
            asked = argument("cluster") if request.cluster else asked
            raise SettingError(
                f"{asked} is not for belief=true, a mission, or a board game with a policy, or "
                "with a function or torch network as prior or value; leave it out"
            )
        check_parallel(request)
        if config.spread != "trees" or config.exchanges != SearchConfig.exchanges:
            raise SettingError(
                "spread and exchanges are for compiled rules with listed actions, no chance and "
                "backup=mean; leave them out"
            )
        return True

    def forget(self) -> None:
        self._own.forget()
        self._epoch += 1

    def read(self, node: Any = None) -> dict[str, Any] | None:
        """The root is that of all the searches. Below it lies the driver's own."""
        own = self._own.read(node)
        if node is not None or own is None:
            return own
        root = read_plan(self._last, own["player"])
        below = {entry["action"]: entry["children"] for entry in own["actions"]}
        for entry in root["actions"]:
            entry["children"] = below.get(entry["action"], ())
        return root

    def plan(self, generator: np.random.Generator, deadline: float | None) -> Plan:
        processes = self._request.processes
        present = self._world.root_state()
        if processes and self._actors is processes and not processes.is_ready():
            self._actors = self._start()
        actors = self._actors
        replies = []
        try:
            for member in range(actors.size) if actors else ():
                seconds = deadline and max(0.0, deadline - time.perf_counter() - self._lag)
                task = _Task(present, draw_seed(generator), self._epoch, seconds)
                replies.append(actors.ask(member, task))  # type: ignore[union-attr]
            plans = [self._own.plan(generator, deadline)]
            finished = time.perf_counter()
            plans += filter(None, [reply.result() for reply in replies])
        except BaseException as error:
            if actors and not isinstance(error, Restart):
                actors.halt()
            for reply in replies if actors is not processes or isinstance(error, Restart) else ():
                with suppress(Exception):
                    reply.result()
            raise
        if self._config.seconds:  # workers are to stop early enough for their answers to arrive
            waited = min(time.perf_counter() - finished, self._config.seconds / 8)
            self._lag = 0.9 * self._lag + 0.5 * waited
        config = self._config
        is_tree = self._config.search == "tree" and not self._config.merge
        takes_best = self._traits.sampled_actions or config.backup == "max"
        takes_best |= config.search in ("sequence", "novelty")
        takes_best |= self._request.evaluator.policy is not None  # each has weighed the evidence
        self._last = _joined(plans, takes_best, config.final == "visits" and is_tree)
        return self._last


def _joined(plans: Sequence[Plan], takes_best: bool, by_visits: bool) -> Plan:
    """One plan from several: a proven one, the best if it `takes_best`, or else their average."""
    nodes = [plan.nodes for plan in plans if plan.nodes is not None]
    counts: dict[str, Any] = {"simulations": sum(plan.simulations for plan in plans)}
    counts["nodes"] = sum(nodes) if nodes else None
    if plans[0].actions.ndim > 1:  # rows of parts, of which each plan names only its own
        return dataclasses.replace(max(plans, key=lambda plan: plan.value), **counts)
    actions = np.unique(np.concatenate([plan.actions for plan in plans]))
    visits, values, priors, policy = np.zeros((4, len(plans), len(actions)))
    for row, plan in enumerate(plans):
        at = np.searchsorted(actions, plan.actions)
        visits[row, at], values[row, at] = plan.visits, np.nan_to_num(plan.values)
        priors[row, at], policy[row, at] = plan.priors, plan.policy
    totals = visits.sum(axis=0)
    proofs = [plan for plan in plans if plan.proven is not None]
    means = np.where(totals > 0, (visits * values).sum(axis=0) / np.maximum(totals, 1), np.nan)
    if proofs or takes_best:
        leader = max(proofs or plans, key=lambda plan: plan.value)
        tried = leader.visits > 0
        means[np.searchsorted(actions, leader.actions[tried])] = leader.values[tried]
        policy = policy[[plan is leader for plan in plans]]
    else:
        is_open = (np.all if by_visits else np.any)(policy > 0, axis=0)  # or one proved it worse
        keys = np.nan_to_num(means, nan=-np.inf), totals * by_visits, is_open
        action = int(actions[np.lexsort(keys)[-1]])
        leader = next((x for x in plans if x.action == action), plans[0])
        line = leader.line if leader.action == action else (action,)
        value = float(means[actions == action][0])
        leader = dataclasses.replace(leader, action=action, value=value, line=line)
    return dataclasses.replace(
        leader,
        actions=actions,
        visits=totals.astype(np.int64),
        values=means,
        priors=priors.mean(axis=0),
        policy=policy.mean(axis=0),
        **counts,
    )
