"""What the release promises. These fixtures may gain a name, but never lose or change one."""

import dataclasses
import inspect
import re
import typing

import gymnasium as gym
import pytest
import typer.main

import mcts_rl
from mcts_rl.agents.specs import NAMES
from mcts_rl.cli import app

# What was added to a function, result or command has a line of its own. It displaces nothing.
ADDED = {
    "Check": ["sees_hidden", "path", "reason", "twin_step_seconds", "auto_reason"],
    "SearchConfig": [
        "twin",
        "search",
        "policy",
        "vecnormalize",
        "features",
        "belief",
        "particles",
        "grave",
        "ngrams",
        "transpositions",
        "lookahead",
        "endgame",
        "knowledge",
    ],
    "Evaluation": ["sees_hidden", "seeds"],
    "Planner": ["policy"],
    "plan": ["player", "last_action", "reward"],
    "plan_command": ["--watch"],
    "play": ["--browser", "--port"],
    "mission": ["--jobs", "--cluster", "--csv", "--oem", "--porkchop", "--front", "--points"],
    "Flight": ["binding_limits"],
    "MissionPlan": ["binding_limits", "ephemeris"],
    "Event": [
        "position",
        "velocity_in",
        "velocity_out",
        "altitude",
        "turn",
        "c3",
        "declination",
        "mass",
    ],
    "plan_mission": ["jobs", "cluster"],
    "gtp": ["--ponder", "--name"],
    "load_prior": ["features", "afterstate"],
    "train_patterns": ["minutes", "features", "afterstate"],
    "Training": ["gain"],
    "NetworkTraining": ["gain"],
    "GameRecord": ["policy", "values"],
    "agents": ["policy", "mccfr"],
    "train": ["--features", "--lookahead"],
    "predict_command": ["--features"],
    "analyse_bandit": ["columns"],
    "BanditAnalysis": ["columns", "ignored"],
    "bandit": ["--name", "--trials", "--successes", "--failures", "--value"],
}


def split(owner, names, unordered=()):
    """The names that it first had, and a line for each that was added."""
    added = ADDED.get(owner, [])
    first = [name for name in names if name not in added]
    assert {*added} <= {*names}
    assert [name for name in names if name not in unordered][: len({*first} - {*unordered})] == [
        name for name in first if name not in unordered
    ]
    return first, [f"{owner}.{name}" for name in added]


def signature(function):
    parameters = inspect.signature(function).parameters
    first, added = split(function.__name__, list(parameters))
    plain = [parameters[name].replace(annotation=inspect.Parameter.empty) for name in first]
    return "\n".join([str(inspect.Signature(plain)), *added])


def result_lines(kind, seen):
    """The fields of a result, and of the results within it."""
    if not dataclasses.is_dataclass(kind):
        for part in typing.get_args(kind):
            yield from result_lines(part, seen)
    elif kind not in seen and kind.__name__ not in ("PatternPrior", "NetworkPrior", "ValueNetwork"):
        seen.add(kind)
        fields = [field for field in dataclasses.fields(kind) if not field.name.startswith("_")]
        first, added = split(
            kind.__name__, [x.name for x in fields], [x.name for x in fields if x.kw_only]
        )
        yield from [f"{kind.__name__}: {', '.join(first)}", *added]
        for field in fields:
            yield from result_lines(field.type, seen)


def python_lines():
    seen = set()
    for name in mcts_rl.__all__:
        thing = getattr(mcts_rl, name)
        if name == "Plan":
            yield from result_lines(thing, seen)
        elif name not in ("ENDED", "Error", "Game", "Rules"):
            yield f"{name}{signature(thing)}"
        yield from result_lines(getattr(thing, "__annotations__", {}).get("return"), seen)
    for name in ("plan", "reset", "tree"):
        yield f"Planner.{name}{signature(getattr(mcts_rl.Planner, name))}"
    first, added = split("agents", list(NAMES))
    yield from [f"agents: {', '.join(first)}", *added]
    for name, spec in gym.registry.items():
        if spec.namespace == "mcts_rl":
            yield f"{name}{signature(gym.envs.registration.load_env_creator(spec.entry_point))}"


def test_python_names_and_signatures(matches_fixture):
    assert matches_fixture("interface/python.txt", "".join(f"{line}\n" for line in python_lines()))


def test_commands_and_flags(matches_fixture):
    lines = []
    for name, command in typer.main.get_command(app).commands.items():
        owner = f"{name}_command" if f"{name}_command" in ADDED else name
        flags = [parameter.opts[0] for parameter in command.params]
        first, added = split(owner, flags, flags)
        lines += [f"{line}\n" for line in (f"{name}: {' '.join(first)}", *added)]
    assert matches_fixture("interface/commands.txt", "".join(lines))


@pytest.mark.parametrize("name", sorted(set(mcts_rl.__all__) - {"ENDED"}))
def test_a_docstring_names_every_argument(name):
    thing = getattr(mcts_rl, name)
    arguments = () if name == "Error" else inspect.signature(thing).parameters
    assert set(arguments) <= set(re.findall(r"\w+", inspect.getdoc(thing)))
    assert not inspect.isfunction(thing) or "Raises:" in thing.__doc__
