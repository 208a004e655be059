"""A run's whole state in one safetensors file: network, optimiser, replay buffer and generator."""

import json
import re
from typing import TYPE_CHECKING, Any

from mcts_rl.compile.jit import Array
from mcts_rl.errors import SettingError, argument, in_callers_terms
from mcts_rl.files import PathLike, claim_output
from mcts_rl.priors import prior_file
from mcts_rl.train.neural.examples import Examples

if TYPE_CHECKING:
    from mcts_rl.train.neural.learner import Learner


class Checkpoint:
    """It lies beside the network's file, `out`. A run that `goes_on` from that file may read it."""

    def __init__(self, out: PathLike, resumes: bool, goes_on: bool) -> None:
        self.out = claim_output("out", out, resumes=goes_on or resumes)
        self._resumes = resumes
        self.path = claim_output("the checkpoint", f"{self.out}.checkpoint", resumes=True)
        if resumes and self.out.exists() and not (goes_on or self.path.exists()):
            raise SettingError(
                f"there is no checkpoint {self.path} to resume, and a new network would replace "
                f"{out}; to go on from that network, give it as {argument('prior')}"
            )

    def stored_recipe(self) -> dict[str, Any]:
        """The settings of the run to resume, whose defaults may differ from this release's."""
        if not (self._resumes and self.path.exists()):
            return {}
        return prior_file.load(
            self.path, {"checkpoint": lambda _, header, __: dict(header["recipe"])}
        )

    def save(
        self,
        learner: "Learner",
        buffer: Examples | None,
        curve: list[dict[str, Any]],
        finished: bool,
    ) -> None:
        parts = {"network": learner.state(), "optimiser": learner.optimiser.moments()}
        parts["buffer"] = buffer._asdict() if buffer else {}
        header = {
            "model": "checkpoint",
            "recipe": self._recipe,
            "noted": self._noted,
            "curve": curve,
            "finished": finished,
        }
        header["generator"] = learner.generator.bit_generator.state
        tensors = {f"{p}/{name}": t for p, own in parts.items() for name, t in own.items()}
        prior_file.write(self.path, header, tensors)

    def begin(
        self, learner: "Learner", recipe: dict[str, Any], noted: dict[str, Any]
    ) -> tuple[Examples | None, list[dict[str, Any]]]:
        """Return the buffer and the curve to go on from. A new run has neither.

        A resumed run must share the `recipe`, and whatever of `noted` both give.
        """
        self._recipe, self._noted = json.loads(json.dumps([recipe, noted], default=_as_text))

        def is_finished(_: PathLike, header: dict[str, Any], __: Any) -> bool:
            return header["finished"]

        def read(_: PathLike, header: dict[str, Any], tensors: dict[str, Array]) -> Any:
            def part(name: str) -> dict[str, Array]:
                own = (key for key in tensors if key.startswith(f"{name}/"))
                return {key.partition("/")[2]: tensors[key] for key in own}

            earlier = dict(header.get("noted", {}))
            shared = {k: x for k, x in self._noted.items() if k in earlier and x is not None}
            self._noted |= earlier
            for key, wanted in (self._recipe | shared).items():
                if (stored := (dict(header["recipe"]) | earlier).get(key)) != wanted:
                    return SettingError(
                        f"{self.path} was trained with {argument(key)} {stored}, not {wanted}; "
                        "resume with the same settings, or write to another file"
                    )
            try:
                learner.restore(part("network"), part("optimiser"))
            except (RuntimeError, IndexError) as error:
                raise ValueError("its tensors do not fit this network") from error
            learner.generator.bit_generator.state = header["generator"]
            return Examples(**part("buffer")) if part("buffer") else None, list(header["curve"])

        if not self.path.exists():
            return None, []
        if not self._resumes:
            if prior_file.load(self.path, {"checkpoint": is_finished}):
                return None, []
            resume = in_callers_terms("resume=True", "--resume")
            raise SettingError(
                f"{self.path} holds an unfinished run; give {resume}, or delete that file"
            )
        if isinstance(found := prior_file.load(self.path, {"checkpoint": read}), SettingError):
            raise found
        return found


def _as_text(option: Any) -> str:
    """An option as text, without any address in memory, which differs from run to run."""
    return re.sub(r" at 0x\w+", "", str(option))
