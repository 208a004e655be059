"""Prints each requirement of pyproject.toml, pinned to the lowest version that it allows."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
# The tests pin torch themselves.
for name in ("dask", "openspiel", "pettingzoo"):
    project["dependencies"] += extras[name]
print(*(requirement.replace(">=", "==") for requirement in project["dependencies"]))
