"""A run's whole state in one safetensors file: network, optimiser, replay buffer and generator."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcts_rl.compile.jit import Array
from mcts_rl.errors import SettingError
from mcts_rl.files import PathLike, check_writable
from mcts_rl.priors import prior_file
from mcts_rl.train.neural.examples import Examples

if TYPE_CHECKING:
    from mcts_rl.train.neural.learner import Learner


class Checkpoint:
    """It lies beside the prior. `recipe` holds the settings that a resumed run must share."""

    def __init__(self, out: PathLike, recipe: dict[str, Any]) -> None:
        self.path: Path = check_writable(f"{check_writable(out)}.checkpoint")
        self._recipe = json.loads(json.dumps(recipe))

    def save(
        self,
        learner: "Learner",
        buffer: Examples | None,
        curve: list[dict[str, Any]],
        finished: bool,
    ) -> None:
        parts = {"network": learner.tensors(), "optimiser": learner.optimiser.moments()}
        parts["buffer"] = buffer._asdict() if buffer else {}
        header = {
            "model": "checkpoint",
            "recipe": self._recipe,
            "curve": curve,
            "finished": finished,
        }
        header["generator"] = learner.generator.bit_generator.state
        tensors = {f"{p}/{name}": t for p, own in parts.items() for name, t in own.items()}
        prior_file.write(self.path, header, tensors)

    def check_free(self) -> None:
        def is_finished(_: PathLike, header: dict[str, Any], __: Any) -> bool:
            return header["finished"]

        if self.path.exists() and not prior_file.load(self.path, {"checkpoint": is_finished}):
            raise SettingError(
                f"{self.path} holds an unfinished run; resume it, or delete that file"
            )

    def restore(self, learner: "Learner") -> tuple[Examples | None, list[dict[str, Any]]]:
        """Return the buffer and the curve. With no file yet, the run starts from nothing."""

        def read(_: PathLike, header: dict[str, Any], tensors: dict[str, Array]) -> Any:
            def part(name: str) -> dict[str, Array]:
                own = (key for key in tensors if key.startswith(f"{name}/"))
                return {key.partition("/")[2]: tensors[key] for key in own}

            for key, wanted in self._recipe.items():
                if (stored := dict(header["recipe"]).get(key)) != wanted:
                    return SettingError(
                        f"{self.path} was trained with {key} {stored}, not {wanted}; "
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
        if isinstance(found := prior_file.load(self.path, {"checkpoint": read}), SettingError):
            raise found
        return found
