"""The extremes of several prefix sums at once, computed in vector registers.

`compute_prefix_range` is the NumPy definition. Numba would keep the sums in memory, or compute them
one at a time, so kernels use the same loop written with numba's LLVM IR builder.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, overload

from simcli.arrays import Ints
from simcli.jit import NO_ALLOC_OPTIONS
from simcli.jit.simd import broadcast_scalar

LANE_COUNT = 32  # fills two of the widest registers, whose instructions then overlap


def compute_prefix_range(
    sites: Ints, weights: Ints, bins: Ints, multipliers: Ints, rises: Ints, falls: Ints
) -> None:
    """For each of `sites` in turn, add weights[site] × multipliers[bins[site]] to a vector of sums.

    Write each lane's maximum to `rises` and its negated minimum to `falls`, both at least 0.
    """
    prefix_sums = np.cumsum(weights[sites, None] * multipliers[bins[sites]], axis=0)
    rises[:LANE_COUNT] = prefix_sums.max(axis=0, initial=0)
    falls[:LANE_COUNT] = -prefix_sums.min(axis=0, initial=0)


@intrinsic  # type: ignore[untyped-decorator]
def _compute_range_simd(_: Any, array_types: Any) -> Any:
    def generate_code(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        arrays = cgutils.unpack_tuple(builder, arguments[0])
        sites, weights, bins, multipliers, rises, falls = (
            context.make_array(array_type)(context, builder, array)
            for array_type, array in zip(array_types, arrays, strict=True)
        )
        row_type = ir.VectorType(cgutils.int32_t, LANE_COUNT)
        zeros = row_type(None)

        def load_element(array: Any, index: Any) -> Any:
            return builder.load(builder.gep(array.data, [builder.zext(index, cgutils.intp_t)]))

        def get_row_pointer(array: Any, index: Any) -> Any:
            rows = builder.bitcast(array.data, row_type.as_pointer())
            return builder.gep(rows, [builder.zext(index, cgutils.intp_t)])

        prefix_sums, maxima, minima = (cgutils.alloca_once_value(builder, zeros) for _ in range(3))
        with cgutils.for_range(builder, sites.nitems) as loop:
            site = load_element(sites, loop.index)
            weight = broadcast_scalar(builder, load_element(weights, site), LANE_COUNT)
            row = builder.load(get_row_pointer(multipliers, load_element(bins, site)), align=4)
            sums = builder.add(builder.load(prefix_sums), builder.mul(weight, row))
            builder.store(sums, prefix_sums)
            for extremes, comparison in (maxima, ">"), (minima, "<"):
                previous = builder.load(extremes)
                is_new_extreme = builder.icmp_signed(comparison, sums, previous)
                builder.store(builder.select(is_new_extreme, sums, previous), extremes)
        builder.store(builder.load(maxima), get_row_pointer(rises, cgutils.intp_t(0)), align=4)
        negated_minima = builder.sub(zeros, builder.load(minima))
        builder.store(negated_minima, get_row_pointer(falls, cgutils.intp_t(0)), align=4)

    return numba.void(array_types), generate_code


@overload(compute_prefix_range, jit_options=NO_ALLOC_OPTIONS, strict=False)  # type: ignore[untyped-decorator]
def _select_implementation(*arrays: Any) -> Any:
    assert all(array.layout == "C" for array in arrays)
    return lambda *arrays: _compute_range_simd(arrays)
