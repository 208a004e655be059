"""Agent specs: `NAME`, `NAME:key=value,key=value`, `gtp:COMMAND`, or a policy's name."""

import dataclasses
import re
from typing import Any, NamedTuple

from mcts_rl.agents.policies import FUNCTION
from mcts_rl.drivers.config import BUDGETS, SWITCHES, TEXTS, SearchConfig
from mcts_rl.drivers.exact import EXACT
from mcts_rl.drivers.mccfr import MCCFR
from mcts_rl.drivers.minimax import MINIMAX
from mcts_rl.drivers.no_search import POLICY, RULES
from mcts_rl.errors import SettingError, speaking_of_flags, unknown

GTP = "gtp"
_SEARCHES = ("auto", "uct", "rave", "puct", "gumbel", "uctmax", MINIMAX, "hybrid")
NAMES = (*_SEARCHES, "prior", "random", EXACT, *RULES, GTP, POLICY, MCCFR)
CUSTOM = "custom"  # the name of a SearchConfig

_KEYS = tuple(field.name for field in dataclasses.fields(SearchConfig))
_KEYS_WITHOUT_SEARCH: dict[str, tuple[str, ...]] = {
    "prior": ("prior", "features"),
    POLICY: ("policy", "vecnormalize"),
    "random": (),
    "thompson": (),
    "ucb1": ("c",),
    "ucb1-tuned": ("c",),
}
_ONLY_KEYS: dict[str, tuple[str, ...]] = {
    MINIMAX: (*sorted(BUDGETS), "order", "prior", "heuristic", "rollout"),
    MCCFR: ("simulations", "seconds", "gamma", "reuse", "memory"),
}
_TEXT_FORMS = {
    "prior": "a file's path, default, network, value or none",
    "policy": "a file's path, or module:function",
    "vecnormalize": "a file's path",
    "features": "module:function",
}
_PAIR = re.compile(r'([^=,"]*)=\s*(?:"([^"]*)"\s*|([^,"]*))(?:,|$)')
_MODEL = re.compile(r'([^="]+\.zip)(?::(.*))?')
_PRIOR = re.compile(r'([^="]+\.safetensors)(?::(.*))?')
_TRUTHS = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}


class Spec(NamedTuple):
    name: str
    settings: dict[str, Any]  # only those given

    @property
    def searches(self) -> bool:
        return self.name not in _KEYS_WITHOUT_SEARCH

    @property
    def believes(self) -> bool:
        """Whether it plans from observations alone."""
        return self.name == MCCFR or self.settings.get("belief") is True


def parse(agent: str | SearchConfig) -> Spec:
    if isinstance(agent, SearchConfig):
        given = {key: getattr(agent, key) for key in _KEYS}
        return Spec(CUSTOM, {k: v for k, v in given.items() if v != getattr(SearchConfig, k)})
    if not isinstance(agent, str):
        hint = "; give a function as policy=" * callable(agent)
        raise SettingError(
            f"an agent is a spec such as 'uct' or a SearchConfig, not {agent!r}{hint}"
        )
    name, _, rest = (part.strip() for part in agent.partition(":"))
    if name not in NAMES and (found := _MODEL.fullmatch(text := agent.strip())):
        return parse(f'{POLICY}:policy="{found[1]}",{found[2] or ""}')
    if name not in NAMES and (found := _PRIOR.fullmatch(text)):
        return parse(f'prior:prior="{found[1]}",{found[2] or ""}')
    if name not in NAMES and FUNCTION.fullmatch(text):
        return Spec(POLICY, {"policy": text})
    if name.partition("=")[0].strip() in _KEYS and "=" in name:
        raise SettingError(f"an agent's keys follow its name, as in 'auto:{text}'")
    if name not in NAMES:
        raise unknown("agent", name, NAMES)
    if name == GTP:
        return Spec(name, {"command": rest})
    settings: dict[str, Any] = {}
    while rest:
        if not (pair := _PAIR.match(rest)):
            raise SettingError(
                f"cannot read {rest!r} in the agent {agent!r}; write key=value,key=value, "
                "with double quotes round a value that holds a comma"
            )
        key, text = pair[1].strip(), pair[3].strip() if pair[2] is None else pair[2]
        if key not in _KEYS:
            raise unknown("key", key, _KEYS)
        if key not in _KEYS_WITHOUT_SEARCH.get(name, _KEYS):
            raise SettingError(
                f"the agent {name} does not search, so it takes no {key}; leave that out"
            )
        if name == EXACT and key != "memory":
            raise SettingError(f"the agent {name} runs to the end, so it takes only memory")
        if key not in (taken := _ONLY_KEYS.get(name, _KEYS)):
            raise SettingError(f"the agent {name} takes only {', '.join(taken)}, not {key}")
        if key in settings:
            raise SettingError(f"the agent {agent!r} gives {key} twice; keep one")
        settings[key] = read_value(key, text)
        rest = rest[pair.end() :].strip()
    with speaking_of_flags(()):  # a spec's keys are not the flags of the same names
        SearchConfig(**settings)
    return Spec(name, settings)


def read_value(key: str, text: str) -> Any:
    """What `text` means as a value of `key`. SearchConfig refuses one that makes no sense."""
    if key in TEXTS:
        if not text:
            raise SettingError(f"{key}= needs {_TEXT_FORMS[key]}")
        return text
    if key in SWITCHES:
        return _TRUTHS.get(text.lower(), text)
    try:
        number = float(text)
    except ValueError:
        return text
    return int(number) if number.is_integer() else number


def budget_for(
    agent: str | SearchConfig, simulations: int | None, seconds: float | None
) -> dict[str, Any]:
    """A command's budget as Planner arguments. A spec's own overrides it, as does an engine's."""
    SearchConfig(simulations=simulations, seconds=seconds)
    if parse(agent).settings.keys() & {*BUDGETS, "command"}:
        return {}
    return {"simulations": simulations, "seconds": seconds}


def describe(agent: str | SearchConfig) -> str:
    """A spec that makes the same agent. A SearchConfig starts from pure UCT."""
    return agent if isinstance(agent, str) else written(*parse(agent))


def with_settings(agent: str | SearchConfig, changes: dict[str, Any]) -> str:
    if not changes:
        return describe(agent)
    name, settings = parse(describe(agent))
    if name == GTP:
        raise SettingError(f"a gtp: engine has no {next(iter(changes))}; vary the other side")
    return written(name, settings | changes)


def written(name: str, settings: dict[str, Any]) -> str:
    name = "uct" if name == CUSTOM else name
    words = [
        f'{key}="{value}"' if key in TEXTS else f"{key}={value}".lower()
        for key, value in settings.items()
    ]
    return f"{name}:{','.join(words)}" if words else name
