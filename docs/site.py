"""The MkDocs hook that lays the site out like the repository, and writes the reference."""

import dataclasses
import inspect
import re
import typing
from pathlib import Path

import typer.main
from mkdocs.structure.files import File, Files

import mcts_rl
from mcts_rl.cli import app

ROOT = Path(__file__).parents[1]
LINKED = [
    "*.md",
    "LICENSE",
    "docs/**/*.*",
    "models/*.md",
    "envs/*.*",
    "train/*.*",
    "benchmarks/*.*",
]


def on_files(files, config):
    paths = (path.relative_to(ROOT) for pattern in LINKED for path in sorted(ROOT.glob(pattern)))
    own = [
        File(x.as_posix(), str(ROOT), config.site_dir, False) for x in paths if x.suffix != ".pyc"
    ]
    pages = {"reference/python.md": python_page(), "reference/commands.md": commands_page()}
    own += [File.generated(config, name, content="\n\n".join(text)) for name, text in pages.items()]
    return Files([*(file for file in files if file.src_dir != config.docs_dir), *own])


def commands_page():
    yield "# Commands"
    for name, command in sorted(typer.main.get_command(app).commands.items()):
        context = typer.Context(command, info_name=f"mcts-rl {name}", terminal_width=90)
        yield f"## {name}\n\n```text\n{command.get_help(context)}\n```"


def python_page():
    yield "# Python\n\nThese names are in `mcts_rl`. The results that they return come last."
    public = {name: getattr(mcts_rl, name) for name in mcts_rl.__all__}
    results = {}
    for name, thing in public.items():
        if callable(thing):
            yield from described(name, thing, "##")
            note_results(getattr(thing, "__annotations__", {}).get("return"), results)
    for name, kind in sorted(results.items()):
        if name not in public:
            yield from described(name, kind, "##")


def note_results(kind, results):
    for part in typing.get_args(kind):
        note_results(part, results)
    if dataclasses.is_dataclass(kind) and results.setdefault(kind.__name__, None) is None:
        results[kind.__name__] = kind
        for field in dataclasses.fields(kind):
            note_results(None if field.name.startswith("_") else field.type, results)


def described(name, thing, level):
    yield f"{level} {name}"
    if dataclasses.is_dataclass(thing) and not hasattr(mcts_rl, name):
        fields = (f"`{x.name}`" for x in dataclasses.fields(thing) if not x.name.startswith("_"))
        yield f"Fields: {', '.join(fields)}."
    elif not isinstance(thing, property) and thing is not mcts_rl.Error:
        given = inspect.signature(thing).parameters.values()
        plain = [x.replace(annotation=x.empty) for x in given if x.name != "self"]
        yield f"```python\n{name}{inspect.Signature(plain)}\n```"
    text = re.sub(r"\n {8}(?=\S)", " ", inspect.getdoc(thing) or "")
    text = re.sub(r"^(Args|Attributes|Raises|Returns):$", r"**\1**\n", text, flags=re.M)
    if not text.startswith(f"{name}("):  # as dataclasses fill in
        yield re.sub(r"^ {4}([^:\n]+): ", r"- `\1`: ", text, flags=re.M)
    for owner in thing.__mro__ if inspect.isclass(thing) else ():
        for own, member in vars(owner).items() if owner.__module__.startswith("mcts_rl") else ():
            is_method = inspect.isfunction(member) or isinstance(member, property)
            if is_method and member.__doc__ and not own.startswith("_"):
                yield from described(f"{name}.{own}", member, "###")
