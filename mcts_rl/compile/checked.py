"""Numba's compiler as users' rules need it: an error names its line, and `params` is read-only."""

import functools
from typing import Any

import numba
import numpy as np
from numba.core import callconv, compiler, compiler_machinery, errors, ir, lowering, typed_passes
from numba.core import types as kinds
from numba.extending import intrinsic, models, register_model

from mcts_rl.compile import diagnosis
from mcts_rl.compile.pipeline import Compiler
from mcts_rl.errors import EnvError, nearest


class _Field(kinds.NestedArray):
    """An array in a record. Numba's own can be neither of bools nor read-only."""

    def __init__(self, dtype: Any, shape: tuple[int, ...], size: int, is_read_only: bool) -> None:
        self._shape, self._size = shape, size
        name = f"{'readonly ' * is_read_only}nestedarray({dtype}, {shape})"
        kinds.Array.__init__(self, dtype, len(shape), "C", is_read_only, name)

    @property
    def size(self) -> int:
        return self._size

    @property
    def key(self) -> str:
        return self.name


class _Record(kinds.Record):
    def typeof(self, name: str) -> Any:
        if name not in self.fields:
            known = [x for x in self.fields if x != "_"]
            raise errors.TypingError(
                f"There is no field `{name}`. The record has {', '.join(known) or 'none'}"
                f"{nearest(name, known)}"
            )
        return super().typeof(name)


class _ReadOnlyRecord(_Record):
    def __init__(self, fields: Any, size: int, aligned: bool) -> None:
        super().__init__(fields, size, aligned)
        self.name: str = f"readonly {self.name}"


register_model(_Field)(models.NestedArrayModel)
register_model(_Record)(models.RecordModel)
register_model(_ReadOnlyRecord)(models.RecordModel)


def record_type(dtype: np.dtype[Any], is_read_only: bool = False) -> Any:
    """`numba.from_dtype` for an aligned record."""
    if dtype.subdtype:
        entry = record_type(dtype.base, is_read_only)
        return _Field(entry, dtype.shape, dtype.base.itemsize, is_read_only)
    if not dtype.fields:
        return numba.from_dtype(dtype)
    fields = [
        (name, {"type": record_type(at[0], is_read_only), "offset": at[1]})
        for name, at in dtype.fields.items()
    ]
    return (_ReadOnlyRecord if is_read_only else _Record)(fields, dtype.itemsize, True)


def _accepting(*accepted: type) -> Any:
    """A compiled function that compiles only for these types. It gives an int64; for None, 0."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if (given := signature.args[0]) == kinds.none:
            return context.get_constant(kinds.int64, 0)
        return context.cast(builder, values[0], given, kinds.int64)

    return intrinsic(lambda _, x: (kinds.int64(x), generate) if isinstance(x, accepted) else None)


whole = _accepting(kinds.Integer)
nothing = _accepting(kinds.NoneType)
whole_or_zero = _accepting(kinds.Integer, kinds.NoneType)


class _Convention(callconv.CPUCallConv):
    def return_user_exc(
        self, builder: Any, exc: Any, exc_args: Any = None, loc: Any = None, func_name: Any = None
    ) -> None:
        """Add the line to an error that Numba raises, but not to the user's own `raise`."""
        own = self.context.lowering
        if exc is not None and builder is own.builder and not own.is_raising:
            exc, exc_args = EnvError, (own.fault(exc, exc_args),)
        super().return_user_exc(builder, exc, exc_args, loc, func_name)


@functools.cache
def _with_lines(context: Any) -> type:
    return type(context.__name__, (context,), {"call_conv": property(_Convention)})


def _fill(array: Any, value: Any) -> None:
    array[:] = value


class _Lower(lowering.Lower):
    is_raising = False

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.context.__class__ = _with_lines(self.context.__class__)
        self.context.lowering = self
        self.context.error_model = callconv.create_error_model("python", self.context)

    def fault(self, kind: type, arguments: Any) -> str:
        cause = f"{kind.__name__}: {', '.join(map(str, arguments or ()))}"
        return diagnosis.while_running(self.func_ir.func_id.func.__code__, self.loc.line, cause)

    def lower_inst(self, inst: Any) -> None:
        self.is_raising = isinstance(inst, ir.Terminator)
        writes = isinstance(inst, ir.SetAttr | ir.SetItem | ir.StaticSetItem)
        if writes and isinstance(self.typeof(inst.target.name), _ReadOnlyRecord):
            raise errors.TypingError("Cannot modify readonly record", inst.loc)
        read = getattr(inst, "value", None)
        if isinstance(read, ir.Expr) and read.op in ("getitem", "static_getitem"):
            self._refuse_flat(read.value, inst)
        if writes:
            self._refuse_flat(inst.target, inst)
        if not (isinstance(inst, ir.SetAttr) and self._filled(inst)):
            super().lower_inst(inst)

    def _filled(self, inst: Any) -> bool:
        """Lower `state.array = value` as NumPy takes it: `state.array[:] = value`."""
        record = self.typeof(inst.target.name)
        given = self.typeof(inst.value.name)
        field = record.typeof(inst.attr) if isinstance(record, _Record) else None
        if not isinstance(field, _Field) or given == field:
            return False
        context = self.context
        read = self.context.get_getattr(record, inst.attr)
        array = read(context, self.builder, record, self.loadvar(inst.target.name), inst.attr)
        values = array, self.loadvar(inst.value.name)
        context.compile_internal(self.builder, _fill, kinds.void(field, given), values)
        return True

    def _refuse_flat(self, indexed: Any, inst: Any) -> None:
        if isinstance(self.typeof(indexed.name), kinds.NumpyFlatType):
            raise errors.TypingError("`.flat[...]` checks no bounds. Use `.ravel()[...]`", inst.loc)


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.BaseNativeLowering):
    _name = "mcts_rl_checked_lowering"
    lowering_class = _Lower


class CheckedCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        try:
            return super().compile_extra(function)
        except Exception as error:
            diagnosis.note_failure(function, error)
            raise

    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, about)
            for step, about in passes.passes
        ]
        passes.finalize()
        return [passes]
