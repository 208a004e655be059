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

ADDED_FIELDS = {"sees_hidden"}  # these come last, and each has a line of its own


def signature(function):
    plain = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(plain))


def result_lines(kind, seen):
    """The fields of a result, and of the results within it."""
    if not dataclasses.is_dataclass(kind):
        for part in typing.get_args(kind):
            yield from result_lines(part, seen)
    elif kind not in seen and kind.__name__ not in ("PatternPrior", "NetworkPrior"):
        seen.add(kind)
        fields = [field for field in dataclasses.fields(kind) if not field.name.startswith("_")]
        added = [field.name for field in fields if field.name in ADDED_FIELDS]
        yield f"{kind.__name__}: {', '.join(x.name for x in fields if x.name not in added)}"
        assert [field.name for field in fields[len(fields) - len(added) :]] == added
        yield from (f"{kind.__name__}.{name}" for name in added)
        for field in fields:
            yield from result_lines(field.type, seen)


def python_lines():
    seen = set()
    for name in mcts_rl.__all__:
        thing = getattr(mcts_rl, name)
        if name == "Plan":
            yield from result_lines(thing, seen)
        elif name not in ("Error", "Game"):
            yield f"{name}{signature(thing)}"
        yield from result_lines(getattr(thing, "__annotations__", {}).get("return"), seen)
    for name in ("plan", "reset", "tree"):
        yield f"Planner.{name}{signature(getattr(mcts_rl.Planner, name))}"
    yield f"agents: {', '.join(NAMES)}"
    for name, spec in gym.registry.items():
        if spec.namespace == "mcts_rl":
            yield f"{name}{signature(gym.envs.registration.load_env_creator(spec.entry_point))}"


def test_python_names_and_signatures(matches_fixture):
    assert matches_fixture("interface/python.txt", "".join(f"{line}\n" for line in python_lines()))


def test_commands_and_flags(matches_fixture):
    lines = [
        f"{name}: {' '.join(parameter.opts[0] for parameter in command.params)}\n"
        for name, command in typer.main.get_command(app).commands.items()
    ]
    assert matches_fixture("interface/commands.txt", "".join(lines))


@pytest.mark.parametrize("name", mcts_rl.__all__)
def test_a_docstring_names_every_argument(name):
    thing = getattr(mcts_rl, name)
    arguments = () if name == "Error" else inspect.signature(thing).parameters
    assert set(arguments) <= set(re.findall(r"\w+", inspect.getdoc(thing)))
    assert not inspect.isfunction(thing) or "Raises:" in thing.__doc__
