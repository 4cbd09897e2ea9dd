"""The kernel decorators, and sixteen floats that add and multiply as one.

numba vectorises a loop over one row of weights, but keeps the sums in memory between rows. With
this type they stay in a register; LLVM maps it to whatever vectors the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from streamclf.text.compiled import kernel, lean_kernel, step

__all__ = ["LANES", "add_scaled", "kernel", "lean_kernel", "no_lanes", "step", "store_lanes"]

LANES = 16
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_BYTES = ir.VectorType(ir.IntType(8), LANES)


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, vector: Any) -> Any:
    """Point at sixteen items of a flat array; under NUMBA_BOUNDSCHECK, check the first and the last."""
    from numba.core import cgutils

    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for index in (at, builder.add(at, at.type(LANES - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [at]), vector.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def no_lanes(typing: Any) -> Any:
    """Sixteen zeros."""
    return _Lanes()(), lambda *_: ir.Constant(_FLOATS, None)


@intrinsic  # type: ignore[untyped-decorator]
def add_scaled(typing: Any, sums: Any, weights: Any, at: Any, scale: Any) -> Any:
    """sums + scale * weights[at : at + 16], for int8 weights."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        row = builder.load(_address(context, builder, weights, values[1], values[2], _BYTES), align=1)
        first = builder.insert_element(ir.Constant(_FLOATS, None), values[3], ir.IntType(32)(0))
        scales = builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))
        return builder.fadd(values[0], builder.fmul(builder.sitofp(row, _FLOATS), scales))

    return sums(sums, weights, types.intp, types.float32), build


@intrinsic  # type: ignore[untyped-decorator]
def store_lanes(typing: Any, floats: Any, at: Any, sums: Any) -> Any:
    """floats[at : at + 16] = sums"""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, floats, values[0], values[1], _FLOATS), align=4)

    return types.none(floats, types.intp, sums), build
