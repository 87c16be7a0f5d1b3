"""Five SIMD operations that LLVM does not generate by itself, as numba intrinsics.

Each has a Python version, which documents it and runs under NUMBA_DISABLE_JIT. Vector widths and
summation orders are fixed, so rounding is the same on every processor. Arrays must be contiguous.
`cells` has shape (n_cells, cell_width): a cell holds the two or three sums of a histogram bin.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from simcli.arrays import Floats, Ints

CELLS_PER_VECTOR = 8  # the cells that `accumulate_prefix_sums` processes at once
MASK_WIDTH = 32  # the values that `compute_greater_mask` compares at once
CellSums = tuple[float, ...]


@register_jitable  # type: ignore[untyped-decorator]
def get_cell_width(n_sums: int) -> int:
    """Return the number of doubles in a cell: two sums, or three and padding."""
    return n_sums + n_sums % 2


@register_jitable  # type: ignore[untyped-decorator]
def round_up_to_mask_width(size: int) -> int:
    """Round `size` up, so that a vectorized loop of that length has no scalar remainder."""
    return (size + MASK_WIDTH - 1) & -MASK_WIDTH


def replace_with_intrinsic[Function: Callable[..., Any]](
    definition: Callable[..., Any],
) -> Callable[[Function], Function]:
    """`definition` maps a typing context and numba types to a signature and a code generator."""
    return lambda function: function if numba.config.DISABLE_JIT else intrinsic(definition)


def get_vector_pointer(
    context: Any, builder: Any, array_type: Any, array: Any, start: Any, size: int
) -> Any:
    """Return a pointer to the `size` elements of `array` from the flat index `start` on."""
    pointer = builder.gep(context.make_array(array_type)(context, builder, array).data, [start])
    vector_type = ir.VectorType(context.get_data_type(array_type.dtype), size)
    return builder.bitcast(pointer, vector_type.as_pointer())


def shuffle_vector(builder: Any, vector: Any, indices: Any, second_vector: Any = None) -> Any:
    """Select `indices` from the concatenation of `vector` and `second_vector`."""
    mask = ir.VectorType(cgutils.int32_t, len(indices))(list(indices))
    return builder.shuffle_vector(vector, second_vector or vector, mask)


def broadcast_scalar(builder: Any, value: Any, size: int = CELLS_PER_VECTOR) -> Any:
    zeros = ir.VectorType(value.type, size)(None)
    vector = builder.insert_element(zeros, value, cgutils.int32_t(0))
    return shuffle_vector(builder, vector, [0] * size)


def _get_row_pointer(
    context: Any, builder: Any, out_type: Any, out: Any, row: int, column: Any
) -> Any:
    n_columns = builder.extract_value(context.make_array(out_type)(context, builder, out).shape, 1)
    start = builder.add(builder.mul(n_columns, n_columns.type(row)), column)
    return get_vector_pointer(context, builder, out_type, out, start, CELLS_PER_VECTOR)


def _define_add_to_cell(_: Any, cells_type: Any, offset_type: Any, terms_type: Any) -> Any:
    def generate_code(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        cells, offset, terms = arguments
        width = get_cell_width(len(terms_type))
        vector = ir.VectorType(ir.DoubleType(), width)(None)
        for index, term in enumerate(cgutils.unpack_tuple(builder, terms)):
            vector = builder.insert_element(vector, term, cgutils.int32_t(index))
        cell = get_vector_pointer(context, builder, cells_type, cells, offset, width)
        builder.store(builder.fadd(builder.load(cell, align=8), vector), cell, align=8)

    return numba.void(cells_type, numba.uint64, terms_type), generate_code


@replace_with_intrinsic(_define_add_to_cell)
def add_to_cell(cells: Floats, offset: int, terms: CellSums) -> None:
    """Add `terms` to the cell at the flat index `offset`, in one vector addition."""
    cells.ravel()[offset : offset + len(terms)] += terms


def _define_prefix_sums(
    _: Any, cells: Any, start: Any, carry: Any, out: Any, column: Any, sign: Any
) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cells, start, carry, out, column, sign = arguments
        cells_type, _, carry_type, out_type, _, _ = signature.args
        size = CELLS_PER_VECTOR
        width = get_cell_width(len(carry_type))
        offset = builder.mul(start, cgutils.intp_t(width))
        source = get_vector_pointer(context, builder, cells_type, cells, offset, size * width)
        block = builder.load(source, align=8)
        signs = broadcast_scalar(builder, sign)
        builder.store(block.type(None), source, align=8)
        overwrites = builder.fcmp_ordered("==", signs, signs.type(None))
        # LLVM would shift in constant zeros with an instruction that is slow on AMD processors.
        zeros = shuffle_vector(builder, builder.fsub(block, block), range(size))
        totals = []
        for row, initial_sum in enumerate(cgutils.unpack_tuple(builder, carry)):
            sums = shuffle_vector(builder, block, range(row, size * width, width))
            for shift in (1, 2, 4):  # each entry then holds the sum of 2, 4 and 8 cells
                indices = range(size - shift, 2 * size - shift)
                sums = builder.fadd(sums, shuffle_vector(builder, zeros, indices, sums))
            block_sum = builder.extract_element(sums, cgutils.int32_t(size - 1))
            totals.append(builder.fadd(block_sum, initial_sum))
            sums = builder.fadd(sums, broadcast_scalar(builder, initial_sum))
            target = _get_row_pointer(context, builder, out_type, out, row, column)
            updated = builder.fadd(builder.load(target, align=8), builder.fmul(signs, sums))
            builder.store(builder.select(overwrites, sums, updated), target, align=8)
        return context.make_tuple(builder, carry_type, totals)

    return carry(cells, numba.intp, carry, out, numba.intp, numba.float64), generate_code


@replace_with_intrinsic(_define_prefix_sums)
def accumulate_prefix_sums(
    cells: Floats, start: int, carry: CellSums, out: Floats, column: int, sign: float
) -> CellSums:
    """Compute `carry` plus the prefix sums of a vector of `cells` from `start`, and zero the cells.

    The sums overwrite `out` (n_sums, n_columns) from `column` on if `sign` is 0, and otherwise are
    added to it with that sign. Return the last sums, which are the next `carry`.
    """
    sums = (carry + cells[start : start + CELLS_PER_VECTOR, : len(carry)].cumsum(axis=0)).T
    target = out[:, column : column + CELLS_PER_VECTOR]
    target[:] = target + sign * sums if sign else sums
    cells[start : start + CELLS_PER_VECTOR] = 0.0
    return tuple(sums[:, -1])


def _define_sum_by_key(
    _: Any, keys: Any, start: Any, indices: Any, cells: Any, carry: Any, out: Any, column: Any
) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        keys, start, indices, cells, carry, out, column = arguments
        keys_type, _, indices_type, cells_type, carry_type, out_type, _ = signature.args
        key_array = context.make_array(keys_type)(context, builder, keys)
        index_array = context.make_array(indices_type)(context, builder, indices)
        cell_array = context.make_array(cells_type)(context, builder, cells)
        width = cgutils.intp_t(get_cell_width(len(carry_type)))
        source = get_vector_pointer(context, builder, keys_type, keys, start, CELLS_PER_VECTOR)
        thresholds = builder.load(source, align=4)
        accumulators = [
            cgutils.alloca_once_value(builder, broadcast_scalar(builder, initial_sum))
            for initial_sum in cgutils.unpack_tuple(builder, carry)
        ]
        with cgutils.for_range(builder, index_array.nitems) as loop:
            key = builder.load(builder.gep(key_array.data, [loop.index]))
            index = builder.load(builder.gep(index_array.data, [loop.index]))
            mask = builder.icmp_unsigned("<=", broadcast_scalar(builder, key), thresholds)
            offset = builder.mul(builder.zext(index, cgutils.intp_t), width)
            cell = builder.gep(cell_array.data, [offset])
            for row, accumulator in enumerate(accumulators):
                term = broadcast_scalar(builder, builder.load(builder.gep(cell, [width.type(row)])))
                sums = builder.load(accumulator)
                builder.store(builder.select(mask, builder.fadd(sums, term), sums), accumulator)
        for row, accumulator in enumerate(accumulators):
            target = _get_row_pointer(context, builder, out_type, out, row, column)
            builder.store(builder.load(accumulator), target, align=8)

    return numba.void(keys, numba.intp, indices, cells, carry, out, numba.intp), generate_code


@replace_with_intrinsic(_define_sum_by_key)
def sum_by_key_threshold(
    keys: Ints, start: int, indices: Ints, cells: Floats, carry: CellSums, out: Floats, column: int
) -> None:
    """For each threshold in a vector of `keys` from `start`, write one column of `out`.

    It is `carry` plus the sum of `cells[indices[i]]` over all i with `keys[i]` <= threshold.
    """
    for offset, threshold in enumerate(keys[start : start + CELLS_PER_VECTOR]):
        included = indices[keys[: len(indices)] <= threshold]
        out[:, column + offset] = carry + cells[included, : len(carry)].sum(axis=0)


def _define_greater_mask(_: Any, values_type: Any, start_type: Any, threshold_type: Any) -> Any:
    def generate_code(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        values, start, threshold = arguments
        source = get_vector_pointer(context, builder, values_type, values, start, MASK_WIDTH)
        is_float = values_type.dtype == numba.float64
        compare = builder.fcmp_ordered if is_float else builder.icmp_unsigned
        vector = builder.load(source, align=4)
        is_greater = compare(">", vector, broadcast_scalar(builder, threshold, MASK_WIDTH))
        return builder.zext(builder.bitcast(is_greater, ir.IntType(MASK_WIDTH)), ir.IntType(64))

    return numba.uint64(values_type, numba.intp, values_type.dtype), generate_code


@replace_with_intrinsic(_define_greater_mask)
def compute_greater_mask(values: Any, start: int, threshold: Any) -> np.uint64:
    """Set bit k < `MASK_WIDTH` if `values[start + k]`, a double or unsigned, is > `threshold`."""
    return np.uint64(sum(1 << k for k in range(MASK_WIDTH) if values[start + k] > threshold))


def _define_prefetch(_: Any, values_type: Any, count_type: Any) -> Any:
    def generate_code(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        values, count = arguments
        first = context.make_array(values_type)(context, builder, values).data
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        prefetch = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        options = [cgutils.int32_t(flag) for flag in (0, 3, 1)]  # read, high locality, data cache
        for pointer in (first, builder.gep(first, [builder.sub(count, cgutils.intp_t(1))])):
            builder.call(prefetch, [builder.bitcast(pointer, cgutils.voidptr_t), *options])

    return numba.void(values_type, numba.intp), generate_code


@replace_with_intrinsic(_define_prefetch)
def prefetch_range(values: Any, count: int) -> None:
    """Prefetch the cache lines of `values[0]` and `values[count - 1]`."""
