"""`mcts-rl check`."""

from mcts_rl.cli import options as shared
from mcts_rl.cli.output import say, say_json, working

_METHODS = {
    "atari": "the emulator's state, with sticky actions drawn afresh",
    "compiled": "the state's bytes",
    "copy": "its attributes, sharing tables and spaces",
    "hook": "its own get_state and set_state",
    "mujoco": "the physics state",
    "openspiel": "OpenSpiel's clone",
    "replay": "playing the episode again, which costs more with every step",
}


def check(
    env: shared.Env, set_: shared.Set = None, seed: shared.Seed = None, json: shared.Json = False
) -> None:
    """Say whether and how an environment can be searched."""
    from mcts_rl.arena import checking

    with working():
        found = checking.check(env, seed=seed, options=shared.env_options(set_))
    if json:
        return say_json(found)
    chance = "yes" if found.stochastic else "no"
    if found.draws_random and not found.stochastic:
        chance += ", as far as was seen; it draws random numbers, so search allows for chance"
    hidden = "redrawn for every simulation" if found.redraws_hidden else "not redrawn"
    if found.sees_hidden is False and not found.redraws_hidden:
        hidden = "none found"
    elif found.sees_hidden is not False:
        hidden += "; resample_hidden must redraw whatever the observations hide"
    say(
        f"Snapshots:     {found.method}: {_METHODS[found.method]}",
        f"Cost:          {_microseconds(found.snapshot_seconds)} to save and restore, "
        f"{_microseconds(found.step_seconds)} a step",
        f"Players:       {found.players}",
        f"Stochastic:    {chance}",
        f"States repeat: {'often' if found.repeats else 'seldom, or they cannot be merged'}",
        f"Hidden state:  {hidden}",
        f"auto uses:     {found.auto}",
        checking.hidden_state_remark(found.sees_hidden),
    )


def _microseconds(seconds: float) -> str:
    return f"{seconds * 1e6:,.{0 if seconds > 1e-5 else 3}f} µs"
