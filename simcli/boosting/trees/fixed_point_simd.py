"""The inner loops of `fixed_point` as LLVM vector code, written like those of `simcli.jit.simd`."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils

from simcli.arrays import Ints
from simcli.jit import simd

BITSET_WORDS = 32  # 64-bit words in a bitset, which has one bit per point of a block
TILE_SIZE = 128  # points whose F stays in registers across all terms
LANE_COUNT = 16  # partial sums of a mass
NO_THRESHOLD = 2**31 - 1  # the threshold of a term that is not the last of its round


def _define_operation(instruction: str, ufunc: np.ufunc) -> Callable[[Ints, Ints, Ints], bool]:
    """Build a function that sets `out` = `ufunc(left, right)` and returns True if any bit is 1."""

    def define_intrinsic(_: Any, left: Any, right: Any, out: Any) -> Any:
        def generate_code(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            pointers = [
                simd.get_vector_pointer(context, builder, left, x, cgutils.intp_t(0), BITSET_WORDS)
                for x in arguments
            ]
            operands = [builder.load(pointer, align=8) for pointer in pointers[:2]]
            words = getattr(builder, instruction)(*operands)
            builder.store(words, pointers[2], align=8)
            is_nonzero = builder.icmp_unsigned("!=", words, words.type(None))
            mask = builder.bitcast(is_nonzero, ir.IntType(BITSET_WORDS))
            return builder.icmp_unsigned("!=", mask, mask.type(0))

        return numba.boolean(left, left, left), generate_code

    decorate = simd.replace_with_intrinsic(define_intrinsic)
    return decorate(lambda left, right, out: ufunc(left, right, out).any())


and_bitsets = _define_operation("and_", np.bitwise_and)
or_bitsets = _define_operation("or_", np.bitwise_or)
xor_bitsets = _define_operation("xor", np.bitwise_xor)


def _load_mask(builder: Any, pointer: Any) -> Any:
    """Load a tile's bits as booleans, testing one per lane: without AVX-512, a bitcast is slow."""
    pointer = builder.bitcast(pointer, cgutils.int32_t.as_pointer())
    words = ir.VectorType(cgutils.int32_t, TILE_SIZE // 32)(None)
    for k in map(cgutils.int32_t, range(TILE_SIZE // 32)):
        words = builder.insert_element(words, builder.load(builder.gep(pointer, [k])), k)
    lanes = range(TILE_SIZE)
    lane_bits = ir.VectorType(cgutils.int32_t, TILE_SIZE)([1 << lane % 32 for lane in lanes])
    lane_words = simd.shuffle_vector(builder, words, [lane // 32 for lane in lanes])
    return builder.icmp_unsigned("==", builder.and_(lane_words, lane_bits), lane_bits)


def _define_add_terms(_: Any, *argument_types: Any) -> Any:
    def generate_code(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        start, *arrays = cgutils.unpack_tuple(builder, arguments[0])
        typed_arrays = zip(argument_types[1:], arrays, strict=True)
        F, masses, bitsets, increments, thresholds, mass_sums = typed_arrays

        def get_pointer(array: Any, index: Any, size: int) -> Any:
            return simd.get_vector_pointer(context, builder, array[0], array[1], index, size)

        def load_element(array: Any, index: Any) -> Any:
            vector = builder.load(get_pointer(array, index, 1), align=4)
            return builder.extract_element(vector, start.type(0))

        def get_length(array: Any, axis: int) -> Any:
            shape = context.make_array(array[0])(context, builder, array[1]).shape
            return builder.extract_value(shape, axis)

        def broadcast_to_tile(value: Any) -> Any:
            return simd.broadcast_scalar(builder, value, TILE_SIZE)

        F_pointer = get_pointer(F, start, TILE_SIZE)
        tile_F = cgutils.alloca_once_value(builder, builder.load(F_pointer, align=4))
        tile_masses = builder.load(get_pointer(masses, start, TILE_SIZE), align=4)
        first_word = builder.lshr(start, start.type(6))
        with cgutils.for_range(builder, get_length(increments, 0)) as (k, _):
            old_F = builder.load(tile_F)
            word = builder.add(builder.mul(k, get_length(bitsets, 1)), first_word)
            is_member = _load_mask(builder, get_pointer(bitsets, word, 1))
            increment = broadcast_to_tile(load_element(increments, k))
            new_F = builder.select(is_member, builder.add(old_F, increment), old_F)
            builder.store(new_F, tile_F)
            threshold = load_element(thresholds, k)
            has_threshold = builder.icmp_signed("!=", threshold, threshold.type(NO_THRESHOLD))
            with builder.if_then(has_threshold):
                # F ≥ threshold where threshold − 1 − F < 0. An arithmetic shift turns that sign
                # into a mask without a mask register, which is scarcer than a vector unit.
                limit = broadcast_to_tile(builder.sub(threshold, threshold.type(1)))
                gap = builder.sub(limit, new_F)
                mask = builder.ashr(gap, broadcast_to_tile(threshold.type(31)))
                positive_masses = builder.and_(tile_masses, mask)
                row = get_pointer(mass_sums, builder.mul(k, k.type(LANE_COUNT)), LANE_COUNT)
                sums = builder.load(row, align=4)
                for offset in range(0, TILE_SIZE, LANE_COUNT):
                    lanes = range(offset, offset + LANE_COUNT)
                    sums = builder.add(sums, simd.shuffle_vector(builder, positive_masses, lanes))
                builder.store(sums, row, align=4)
        builder.store(builder.load(tile_F), F_pointer, align=4)

    return numba.void(numba.types.StarArgTuple.from_types(argument_types)), generate_code


@simd.replace_with_intrinsic(_define_add_terms)
def add_terms(
    start: int, F: Ints, masses: Ints, bitsets: Ints, increments: Ints, thresholds: Ints, sums: Ints
) -> None:
    """For `TILE_SIZE` points from `start`, add increments[k] to F on bitsets[k], for each term k.

    After a term with a threshold, add the `masses` of the points with F ≥ threshold to sums[k].
    """
    tile = slice(start, start + TILE_SIZE)
    for k, increment in enumerate(increments):
        F[tile] += increment * np.unpackbits(bitsets[k].view(np.uint8), bitorder="little")[tile]
        if thresholds[k] != NO_THRESHOLD:
            sums[k] += (masses[tile] * (F[tile] >= thresholds[k])).reshape(-1, LANE_COUNT).sum(0)
