"""Functions that are compiled once, and that their callers reach through a symbol.

Numba otherwise copies a function into each caller, and optimises it again at every level above.
"""

import hashlib
import importlib
from collections.abc import Callable
from typing import Any

import llvmlite.binding
import numba
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

_Callee = tuple[str, str, tuple[Any, ...]]  # a module, a function in it, and its arguments' types

_dispatchers: dict[tuple[str, str], Any] = {}
_linked: dict[str, _Callee] = {}  # by symbol


def register(function: Callable[..., Any], dispatcher: Any) -> None:
    """Let compiled code call `function`, whose machine code `dispatcher` makes."""
    place = function.__module__, function.__name__
    _dispatchers[place] = dispatcher

    class Template(AbstractTemplate):
        key = function

        def generic(self, arguments: Any, _: Any) -> Any:
            return link((*place, tuple(map(numba.types.unliteral, arguments))))

    @lower_builtin(function, numba.types.VarArg(numba.types.Any))
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        result = signature.return_type
        kinds = signature.args
        kind = convention.get_function_type(result, kinds)
        symbol = _symbol((*place, kinds))
        callee = cgutils.get_or_insert_function(builder.module, kind, symbol)
        status, value = convention.call_function(builder, callee, result, kinds, values)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return value

    infer_global(function, numba.types.Function(Template))


def _symbol(callee: _Callee) -> str:
    described = f"{callee[:2]} {[*map(str, callee[2])]}"
    return "mcts_rl_" + hashlib.sha256(described.encode()).hexdigest()[:24]


def link(callee: _Callee) -> Any:
    """Compile or load a callee, and define its symbol. Return its signature."""
    module, name, kinds = callee
    importlib.import_module(module)
    dispatcher = _dispatchers[module, name]
    dispatcher.compile(kinds)
    compiled = dispatcher.overloads[kinds]
    if (symbol := _symbol(callee)) not in _linked:
        start = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
        llvmlite.binding.add_symbol(symbol, start)
        _linked[symbol] = callee
    return compiled.signature


def callees_in(code: bytes) -> list[_Callee]:
    """What must be linked before this machine code is loaded."""
    return [callee for symbol, callee in _linked.items() if symbol.encode() in code]
