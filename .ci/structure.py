"""Checks the shape of the source: one episode loop, no test of a world's class, no import cycle."""

import ast
import graphlib
import re
import sys
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "mcts_rl"
EPISODE_LOOP = "arena/episodes.py: play_episode"
_OPPONENT = "envs/game_env.py: _let_opponent_move"  # its replies are part of one step
_WORLD_CLASS = re.compile(r"\w*World|\w*Simulator|\w*Episode|\w+Env")
_ASKS_FOR_KIND = ("is_game", "accepts")


def _name(node):
    return getattr(node, "attr", getattr(node, "id", ""))


def _calls(tree):
    return [node for node in ast.walk(tree) if isinstance(node, ast.Call)]


def episode_loops(trees):
    """The functions with a loop that asks for a move and plays it, or moves an `Episode` on."""
    for path, tree in trees.items():
        for function in (x for x in ast.walk(tree) if isinstance(x, ast.FunctionDef)):
            for loop in (x for x in ast.walk(function) if isinstance(x, ast.While | ast.For)):
                calls = [call.func for call in _calls(loop)]
                names = set(map(_name, calls))
                asks_and_plays = names & {"plan", "ask", "choose"} and names & {"step", "play"}
                if asks_and_plays or "episode.play" in map(ast.unparse, calls):
                    yield f"{path}: {function.name}"


def class_tests(trees):
    for path, tree in trees.items():
        for call in () if re.match(r"worlds/|\w+/world.py", path) else _calls(tree):
            tested = call.args[1:] if _name(call.func) in ("isinstance", "issubclass") else []
            classes = [_name(node) for argument in tested for node in ast.walk(argument)]
            if _name(call.func) in _ASKS_FOR_KIND or any(map(_WORLD_CLASS.fullmatch, classes)):
                yield f"{path}:{call.lineno}"


def import_cycle(trees):
    """Imports inside functions count, and so do those made only for type checking."""
    modules = {
        f"mcts_rl/{path}".removesuffix(".py").removesuffix("/__init__").replace("/", "."): tree
        for path, tree in trees.items()
    }
    sorter = graphlib.TopologicalSorter()
    for module, tree in modules.items():
        for node in (x for x in ast.walk(tree) if isinstance(x, ast.ImportFrom)):
            named = [f"{node.module}.{alias.name}" for alias in node.names]
            sorter.add(module, *(name if name in modules else node.module for name in named))
        for call in (x for x in _calls(tree) if _name(x.func) == "import_module"):
            sorter.add(module, getattr(call.args[0], "value", None))
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []


if __name__ == "__main__":
    paths = sorted(SOURCE.rglob("*.py"))
    found = {x.relative_to(SOURCE).as_posix(): ast.parse(x.read_bytes()) for x in paths}
    loops = set(episode_loops(found)) - {_OPPONENT}
    tests, cycle = list(class_tests(found)), import_cycle(found)
    print(f"Episode loops: {len(loops)}", *sorted(loops), sep="\n  ")
    print(f"Tests of a world's class outside worlds/: {len(tests)}", *tests, sep="\n  ")
    print("Import cycle:", " <- ".join(cycle) or "none")
    sys.exit(loops != {EPISODE_LOOP} or bool(tests or cycle))
