"""Simultaneous moves and hidden cards: `python benchmarks/many_players.py [PART...]`."""

import functools
import os
import random
import statistics
import time
import warnings

import gymnasium as gym
import numpy as np
import pyspiel
from suite import with_interval
from timing import run_parts, seconds_of

import mcts_rl
from mcts_rl.games.skat import dealing
from mcts_rl.parallel.jobs import jobs_from, run_all
from mcts_rl.worlds.registry import start_episode

MATRICES = {  # the row player's payoffs, and their mixture in equilibrium
    "biased rock, paper, scissors": ([[0, -25, 50], [25, 0, -5], [-50, 5, 0]], [1, 10, 5]),
    "biased pennies": ([[3, -1], [-2, 1]], [3, 4]),
    "a dominated row": ([[3, -1], [-2, 1], [-3, 0]], [3, 4, 0]),
}
DEALT_TO = np.repeat([0, 1, 2, 3, 0, 1, 2, 0, 1, 2], [3, 3, 3, 2, 4, 4, 4, 3, 3, 3])  # OpenSpiel's
SKAT_SECONDS, LONGEST_GAME = 0.02, 180


def matrices():
    for name, (payoffs, shares) in MATRICES.items():
        state = pyspiel.create_matrix_game(payoffs, np.negative(payoffs)).new_initial_state()
        found = np.array([mcts_rl.Planner(state, seed=seed).plan().policy for seed in range(20)])
        print(
            f"{name}: the largest error is {abs(found - np.divide(shares, sum(shares))).max():.4f}"
        )


def kuhn():
    """A new planner for each information set, so that none gains from another's table."""
    from open_spiel.python import policy  # these register more games
    from open_spiel.python.algorithms import exploitability

    game = pyspiel.load_game("kuhn_poker")
    for simulations in (10_000, 100_000):
        table = policy.TabularPolicy(game)
        for seed, state in enumerate(table.states):
            planner = mcts_rl.Planner(state, "mccfr", simulations=simulations, seed=seed)
            table.action_probability_array[seed] = planner.plan().policy
        print(f"{simulations:,} simulations: {exploitability.exploitability(game, table):.4f}")


def whole_game(name, simulations=10):
    """Whether `auto` plays every seat of a game to its end with no random move, or why not."""
    started = time.perf_counter()
    try:
        game = pyspiel.load_game(name)
    except Exception:
        return "OpenSpiel cannot load it without parameters"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.filterwarnings("error", "no state was found")
        try:
            episode = start_episode(game, 0)
            planner = mcts_rl.Planner(
                episode.subject, "auto:horizon=10", simulations=simulations, seed=0
            )
            while episode.player != mcts_rl.ENDED:
                action = planner.plan(**episode.told()).action
                assert action in (episode.subject.legal_actions(episode.player) or [0])
                episode.play(action)
                if time.perf_counter() - started > LONGEST_GAME:
                    return f"unfinished after {LONGEST_GAME} s"
        except UserWarning:
            return whole_game(name, 1000) if simulations < 1000 else "it found no deal at some move"
        except mcts_rl.Error as fault:
            return str(fault).replace(name, "it")
    return f"played at {simulations} simulations"


def census():
    """Of the games that `import pyspiel` registers. ONLY="NAME NAME" plays just those."""
    names = sorted(os.environ.get("ONLY", "").split() or pyspiel.registered_names())
    with jobs_from(-1) as jobs:
        faults = dict(zip(names, run_all(whole_game, names, jobs), strict=True))
    for fault in sorted(set(faults.values())):
        own = [name for name in names if faults[name] == fault]
        print(f"{len(own)} of {len(names)}, {fault}: {', '.join(own)}")


def against(name, baseline, games, seconds, agent="auto", seed=0, **options):
    found = mcts_rl.evaluate(
        name,
        agent=agent,
        baseline=baseline,
        games=games,
        seconds=seconds,
        jobs=-1,
        seed=seed,
        options=options,
    )
    times = (f"{1000 * side.seconds_per_move:.1f}" for side in (found.agent, found.baseline))
    print(
        f"{name}, {agent} against {baseline}, {games} games: mean return "
        f"{np.mean(found.agent.returns):.3g} against {np.mean(found.baseline.returns):.3g}, "
        f"interval {found.interval[0]:.3g} to {found.interval[1]:.3g}; {' and '.join(times)} ms"
    )
    return found


def cards():
    against("openspiel/hearts", "random", 200, 0.02)
    against("openspiel/oh_hell", "random", 201, 0.02)
    found = against("pettingzoo/texas_holdem_v4", "random", 400, 0.02)
    print(f"  chips a hand: {with_interval(np.reshape(found.agent.returns, (-1, 2)).mean(axis=1))}")


def skat():
    against("skat", "uct", 600, 0.003)
    against("skat", "auto:prior=none", 600, SKAT_SECONDS)


@functools.cache
def skat_table(_):
    return gym.make("mcts_rl/Skat-v0", simplified=True).unwrapped


def redealt(env, generator):
    """An OpenSpiel state with a deal from our sampler, as OpenSpiel has none for Skat."""
    other, actions = skat_table("scratch"), np.zeros(200, int)
    other.memory[:] = env.memory
    other._redraw(generator)
    count, _ = dealing.rewind(other.state, other.params, actions)
    held = [int(cards) for cards in (*other.state.hands, other.state.skat)]
    piles = [[card for card in range(32) if cards >> card & 1] for cards in held]
    state = SKAT.new_initial_state()
    for action in [piles[pile].pop() for pile in DEALT_TO] + actions[:count].tolist():
        state.apply_action(action)
    return state


SKAT = pyspiel.load_game("skat")


def by_determinized_search(env, generator):
    """The C++ `MCTSBot` searches one deal after another, and the visits are summed."""
    seed, deadline = int(generator.integers(2**31)), time.perf_counter() + SKAT_SECONDS
    bot = pyspiel.MCTSBot(
        SKAT, pyspiel.RandomRolloutEvaluator(1, seed), 0.2, 50, 100, False, seed, False
    )
    visits = np.zeros(SKAT.num_distinct_actions())
    while time.perf_counter() < deadline:
        for child in bot.mcts_search(redealt(env, generator)).children:
            visits[child.action] += child.explore_count
    return int(visits.argmax())


def skat_deal(seed):
    """Our gain in each seat over OpenSpiel's own result there, and both sides' seconds a move."""
    env, generator, spent = skat_table("real"), np.random.default_rng([1, seed]), ([], [])
    env.reset(seed=seed)
    planner, returns = mcts_rl.Planner(env, seconds=SKAT_SECONDS, seed=seed), []
    for seat in (0, 1, 2, None):
        (seen, info), ended = env.reset(seed=seed), False
        while not ended:
            started, is_ours = time.perf_counter(), info["to_play"] == seat
            action = (
                planner.plan(seen, info).action
                if is_ours
                else by_determinized_search(env, generator)
            )
            spent[not is_ours].append(time.perf_counter() - started)
            seen, _, ended, _, info = env.step(action)
        returns.append(info["rewards"])
    return np.mean(np.diag(returns[:3]) - returns[3]), *map(np.mean, spent)


def skat_against_openspiel():
    with jobs_from(-1) as jobs:
        gains, *times = np.array(list(run_all(skat_deal, range(70), jobs))).T
    print(f"card points a game: {with_interval(120 * gains)}; {1000 * np.mean(times, axis=1)} ms")


def skat_speed():
    """Simulations a second at the first card, over 21 deals."""
    env, rates, ours = skat_table("real"), [], ("uct", "auto:prior=none", "auto")
    for seed in range(21):
        view, chooser = env.reset(seed=seed), random.Random(seed)
        for _ in range(3):
            view = env.step(
                chooser.choice([x for x in view[1]["action_mask"].nonzero()[0] if x != 32])
            )[::4]
        planners = (mcts_rl.Planner(env, x, simulations=10_000, seed=seed) for x in ours)
        own = [10_000 / seconds_of(planner.plan, *view) for planner in planners]
        rollouts, state = (
            pyspiel.RandomRolloutEvaluator(1, seed),
            redealt(env, np.random.default_rng(0)),
        )
        bot = pyspiel.MCTSBot(SKAT, rollouts, 1, 10_000, 4000, False, seed, False)
        own.append(10_000 / seconds_of(bot.step, state))
        for name in ("euchre", "oh_hell"):
            state = start_episode(pyspiel.load_game(name), seed).subject
            bot = pyspiel.ISMCTSBot(
                seed,
                rollouts,
                1,
                10_000,
                -1,
                pyspiel.ISMCTSFinalPolicyType.MAX_VISIT_COUNT,
                False,
                False,
            )
            own.append(10_000 / seconds_of(bot.step, state))
        rates.append(own)
    names = *ours, "MCTSBot in Skat", "ISMCTSBot in Euchre", "ISMCTSBot in Oh Hell"
    for name, own in zip(names, zip(*rates, strict=True), strict=True):
        print(f"{name}: {statistics.median(own):,.0f}")


if __name__ == "__main__":
    run_parts(census, matrices, kuhn, cards, skat, skat_against_openspiel, skat_speed)
