"""Vectorized sums whose rounding is the same on every processor.

A compiler that may reorder a sum splits it by the width of the processor's registers. Its last bit
then differs between machines, and so does the outcome of a tie. Here term i goes to accumulator
i mod `LANE_COUNT`, the accumulators are added pairwise, and the remaining terms follow in order.
Numba cannot request that this loop be vectorized, so it is written in LLVM IR.
"""

from collections.abc import Callable
from typing import Any, Concatenate, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from simcli.jit import inline_kernel

LANE_COUNT = 16  # two of the widest registers, and few enough to fit in the narrowest
type Summand[**Args, Terms] = Callable[Concatenate[int, Args], Terms]


def simd_reduction[**Args, Terms: tuple[float, ...]](
    summand: Summand[Args, Terms],
) -> Summand[Args, Terms]:
    """Turn `summand(i, *args)`, a tuple of floats, into `f(n, *args)`, its sums over i < n."""
    compiled: Any = inline_kernel(summand)
    if compiled is summand:  # NUMBA_DISABLE_JIT
        n_sums = len(summand.__annotations__["return"].__args__)
        return cast(Summand[Args, Terms], lambda n, *args: _sum_python(compiled, n_sums, n, args))

    def define_sums(typing_context: Any, n_type: Any, *arg_types: Any) -> Any:
        callee = numba.typeof(compiled)
        signature = typing_context.resolve_function_type(callee, (numba.uint64, *arg_types), {})
        sums_type = signature.return_type

        def generate_code(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            n, packed_args = arguments
            args = cgutils.unpack_tuple(builder, packed_args)

            def add_terms(i: Any, pointers: list[Any]) -> None:
                terms = context.get_function(callee, signature)(builder, [i, *args])
                for total, term in zip(pointers, cgutils.unpack_tuple(builder, terms), strict=True):
                    builder.store(builder.fadd(builder.load(total), term), total)

            totals = _build_loops(builder, n, len(sums_type), add_terms)
            return context.make_tuple(builder, sums_type, totals)

        return sums_type(numba.intp, numba.types.StarArgTuple.from_types(arg_types)), generate_code

    return cast(Summand[Args, Terms], intrinsic(define_sums))


def _sum_python(summand: Any, n_sums: int, n: int, args: tuple[Any, ...]) -> tuple[float, ...]:
    return tuple(map(sum, zip([0.0] * n_sums, *(summand(i, *args) for i in range(n)), strict=True)))


def _build_loops(builder: Any, n: Any, n_sums: int, add_terms: Callable[..., None]) -> list[Any]:
    """Emit the vector loop and the remainder loop. `add_terms(i, pointers)` emits their body."""
    zeros = ir.ArrayType(ir.DoubleType(), LANE_COUNT)(None)
    accumulators = [cgutils.alloca_once_value(builder, zeros) for _ in range(n_sums)]
    vector_stop = builder.and_(n, n.type(-LANE_COUNT))
    with (
        cgutils.for_range_slice(builder, n.type(0), vector_stop, n.type(LANE_COUNT)) as (start, _),
        cgutils.for_range(builder, n.type(LANE_COUNT)) as lane,
    ):
        pointers = [cgutils.gep_inbounds(builder, lanes, 0, lane.index) for lanes in accumulators]
        add_terms(builder.add(start, lane.index), pointers)
        loop_end = builder.block
    # Request one vector operation over the lanes. LLVM requires loop metadata to refer to itself.
    module = builder.module
    hints = [
        ["llvm.loop.unroll.disable"],
        ["llvm.loop.vectorize.width", cgutils.int32_t(LANE_COUNT)],
    ]
    loop = ir.MDValue(module, list(map(module.add_metadata, hints)), str(len(module.metadata)))
    loop.operands = (loop, *loop.operands)
    loop_end.terminator.set_metadata("llvm.loop", loop)
    totals = []
    for lanes in accumulators:
        values = cgutils.unpack_tuple(builder, builder.load(lanes), LANE_COUNT)
        while len(values) > 1:
            half = len(values) // 2
            values = list(map(builder.fadd, values[:half], values[half:], strict=True))
        totals.append(cgutils.alloca_once_value(builder, values[0]))
    with cgutils.for_range(builder, n, start=vector_stop) as remainder:
        add_terms(remainder.index, totals)
    return [builder.load(total) for total in totals]
