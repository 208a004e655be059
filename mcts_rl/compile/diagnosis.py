"""From Numba's report on a user's function to the line at fault, and what to change there."""

import contextlib
import linecache
import os
import re
from collections.abc import Iterator
from contextvars import ContextVar
from types import CodeType
from typing import Any

from mcts_rl.errors import EnvError

_failures: ContextVar[list[tuple[Any, Exception]]] = ContextVar("failures")

_SUPPORTED = "Compiled rules can use numbers, tuples, arrays, loops, `math` and most of NumPy"
_ADVICE = {  # by what Numba's report says. The first match is used
    r"(There is no field .*)": "{0}",
    r"Cannot resolve setattr: .*\)\.(\w+) = (.*)": (
        "Cannot set `{0}` to {1}. A field keeps its type and shape; fill an array with `[:] =`"
    ),
    r"Cannot modify readonly|setitem\(readonly|'NoneType' object has no attribute 'args'": (
        "Only `start` may change `params`, and nothing may change a global. Keep what a step "
        "changes in `state`"
    ),
    r"NameError: name '(\w+)'|variable '(\w+)' is not defined": "`{0}` is not defined",
    r"Untyped global name '(\w+)'.*?(?:<class|value of) '?([\w.]+)": (
        "Compiled code cannot use `{0}`, a {1}. Give it numbers, tuples or arrays, or put the data "
        "in `params`"
    ),
    r"Unknown attribute '(\w+)' of type rng": "`rng` has no method `{0}` in compiled code",
    r"BoundFunction.*?'choice'": "`rng.choice` draws one, and takes only `a` and `p`. Use a loop",
    r"NumPyRandomGeneratorType_(\w+)": (
        "In compiled code, `rng.{0}` takes single numbers as its parameters. Draw in a loop"
    ),
    r"Unknown attribute 'shape' of type (?:u?int|float)\d": (
        "In compiled code, this NumPy function takes only arrays. To clip a number, write "
        "`min(max(x, low), high)`"
    ),
    r"np\.dot\(\)|'@'": "A matrix product needs floats of one type. Or write `(a * b).sum()`",
    r">>> concatenate\(": "`np.concatenate` takes a tuple of arrays. Or fill slices of one array",
    r"Unknown attribute '(\w+)' of type Module\(<module '([\w.]+)'": (
        "`{1}.{0}` does not exist, or cannot be compiled. " + _SUPPORTED
    ),
    r"Use of unsupported NumPy function '([\w.]+)'": (
        "`{0}` cannot be compiled, or not with these arguments. Write it as a loop"
    ),
    r"Unknown attribute '(\w+)' of type (.*)": "{1} has no attribute `{0}` in compiled code",
    r"Cannot unify (.*?) and (.*?) for '([A-Za-z_]\w*)": (
        "`{2}` is {0} on one path and {1} on another. Keep one type in it, or use two names"
    ),
    r"unify return type.*?of: IR name '.*?', type '(.*?)'.*?of: IR name '.*?', type '(.*?)'": (
        "One `return` gives {0}, and another {1}. Give the same type from each"
    ),
    r">>> (?:static_)?[gs]etitem\([^\n]*?\), (?:\w*Tuple\([^()]*)?float\d+": (
        "An index is a float. Make it whole with `//` or `int(...)`"
    ),
    r">>> (?:static_)?getitem\(Tuple": (
        "A tuple or list of mixed types takes only a constant index. Make it a NumPy array"
    ),
    r">>> (?:static_)?[gs]etitem\(((?:u?int|float|bool)\d*),": (
        "This indexes a single {0}. Give the field a shape, or leave out the index"
    ),
    r">>> (\w+)(\(.*\))": "`{0}` cannot take {1}. Change an argument's type, or write a loop",
    r"(missing a required argument: '\w+'|too many positional arguments|not enough arguments.*)": (
        "The call has the wrong arguments: {0}"
    ),
    r"Use of unsupported opcode \((STORE_GLOBAL|STORE_DEREF)\)": (
        "Rules cannot change a global. Keep what changes in `state`"
    ),
    r"Use of unsupported opcode \(IMPORT": "Move the `import` to the top of the file",
    r"[Yy]ield in a closure|generator expression": (
        "A generator expression cannot be compiled. Put square brackets round it, or write a loop"
    ),
}


def _place(code: CodeType, line: int) -> str:
    source = linecache.getline(code.co_filename, line).strip()
    where = f"{os.path.basename(code.co_filename)}, line {line}, in {code.co_name}"
    return f"{where}:\n    {source}" if source else f"{where}:"


def fault_at(function: Any, line: int, advice: str) -> EnvError:
    return EnvError(f"cannot compile {_place(function.__code__, line)}\n{advice}")


def while_running(code: CodeType, line: int, cause: str) -> str:
    return (
        f"the rules failed at {_place(code, line)}\n{cause}. To see the values there, make the "
        "CompiledEnv with compiled=False"
    )


def note_failure(function: Any, error: Exception) -> None:
    _failures.get([]).append((function, error))


@contextlib.contextmanager
def explaining() -> Iterator[None]:
    """Turn a failure to compile into an `EnvError` that names the innermost function at fault."""
    token = _failures.set(failures := list[tuple[Any, Exception]]())
    try:
        yield
    except Exception:
        if not failures:
            raise
        function, error = failures[-1]
        for earlier in reversed(failures):
            if _gist(str(earlier[1])) in _plain_text(str(error)):
                function, error = earlier
        raise fault_at(function, _line_of(function, error), _advice(error)) from None
    finally:
        _failures.reset(token)


def _plain_text(report: str) -> str:
    return re.sub(r"\x1b\[\d+m", "", report)


def _gist(report: str) -> str:
    lines = (line.strip() for line in _plain_text(report).splitlines())
    return next((line for line in lines if line and not line.startswith("Failed in")), "")


def _line_of(function: Any, error: Exception) -> int:
    code = function.__code__
    place = getattr(error, "loc", None)
    lines = {line for *_, line in code.co_lines()}
    named = re.findall(r"(?:line |\.py \(|> \()(\d+)", _plain_text(str(error)))
    own = [place.line] if place and place.filename == code.co_filename else []
    return next((x for x in (*own, *map(int, named)) if x in lines), code.co_firstlineno)


def _advice(error: Exception) -> str:
    report = _plain_text(str(error))
    for pattern, advice in _ADVICE.items():
        if found := re.search(pattern, report, re.DOTALL if "unify return" in pattern else 0):
            return advice.format(*(_type_words(part) for part in found.groups() if part))
    gist = _type_words(_gist(report))[:300].rstrip(".")
    return gist if "`" in gist else f"{gist}. {_SUPPORTED}"


def _type_words(text: str) -> str:
    for pattern, words in (
        (r"(readonly )?Record\(.*;(True|False)\)", "a record"),
        (r"Literal\[(\w+)\]\([^)]*\)", r"\1"),
        (r"(?:readonly )?nestedarray\((\w+), \([\d, ]*\)\)", r"an array of \1"),
        (r"(?:readonly )?array\((\w+), (\d)d, \w\)", r"a \2-D array of \1"),
        (r"unicode_type", "str"),
    ):
        text = re.sub(pattern, words, text)
    return text
