"""The values of F after selected rounds, for callers that need more than its signs."""

from collections.abc import Iterator

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.boosting.trees.projection import project_columns
from simcli.boosting.trees.tree import BLOCK_SIZE, Trees, evaluate_tree, get_tree, renumber_features
from simcli.jit import no_alloc_kernel

MAX_TABLE_VALUES = 2**16  # so that a table of F stays in the L2 cache while it is read
MAX_PROJECTED_VALUES = 2**22  # directions × points: 32 MB


def iter_stages(
    trees: Trees, directions: Floats | None, columns: Floats, F: Floats, rounds: Ints
) -> Iterator[Floats]:
    """Implement `Ensemble.iter_staged_scores`. Bisect the trees until their projections fit."""
    if directions is None:
        yield from _iter_tables(trees, columns, F, rounds)
        return
    features, renumbered = renumber_features(trees)
    middle = len(trees.cuts) // 2
    if len(features) * len(F) <= MAX_PROJECTED_VALUES or not middle:
        projected = project_columns(columns, directions[features])
        yield from _iter_tables(renumbered, projected, F, rounds)
        return
    first_half = Trees._make(array[:middle] for array in trees)
    yield from iter_stages(first_half, directions, columns, F, rounds[rounds < middle])
    second_half = Trees._make(array[middle:] for array in trees)
    yield from iter_stages(second_half, directions, columns, F, rounds[rounds >= middle] - middle)


def _iter_tables(trees: Trees, columns: Floats, F: Floats, rounds: Ints) -> Iterator[Floats]:
    row_count = max(MAX_TABLE_VALUES // len(F), 1)
    table = np.empty((min(row_count, len(rounds)), len(F)))
    scratch = np.empty(BLOCK_SIZE), np.empty(trees.values.shape[1], int)
    next_round = 0
    for start in range(0, len(rounds), row_count):
        batch = rounds[start : start + row_count]
        _add_rounds(trees, next_round, batch[-1] + 1, columns, F, batch, table, *scratch)
        next_round = batch[-1] + 1
        yield table[: len(batch)]
    if next_round < len(trees.cuts):
        _add_rounds(trees, next_round, len(trees.cuts), columns, F, rounds[:0], table, *scratch)


@no_alloc_kernel
def _add_rounds(
    trees: Trees,
    first_round: int,
    stop_round: int,
    columns: Floats,
    F: Floats,
    recorded_rounds: Ints,
    table: Floats,
    f: Floats,
    scratch: Ints,
) -> None:
    """Add rounds to F as `add_trees` does, and copy F to `table[k]` after `recorded_rounds[k]`."""
    for start in range(0, len(F), len(f)):
        block_f = f[: len(F) - start]
        block_F = F[start:]
        row = 0
        for t in range(first_round, stop_round):
            evaluate_tree(get_tree(trees, t), columns, start, block_f, scratch)
            if row < len(recorded_rounds) and recorded_rounds[row] == t:
                recorded_F = table[row, start:]
                row += 1
                for i in range(len(block_f)):
                    score = block_F[i] + block_f[i]
                    recorded_F[i] = score
                    block_F[i] = score
            else:
                for i in range(len(block_f)):
                    block_F[i] += block_f[i]
