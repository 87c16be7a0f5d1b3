"""Pools of replicates in memory, from which many studies are resampled."""

import numpy as np


class MemoryRows(dict):
    """The part of `Rows` that `CurveStatistics` uses, for arrays in memory."""

    def take_replicates(self, count):
        return MemoryRows({name: column[:count] for name, column in self.items()})

    def take_entries(self, name, indices):
        return self[name].take(indices, axis=1)

    def iter_blocks(self, name):
        yield self[name]


def select_rows(rows, indices):
    return MemoryRows({name: column[indices] for name, column in rows.items()})


def compute_rows(cell, replicate_count):
    rows = [cell.compute_replicate(index) for index in range(replicate_count)]
    return MemoryRows({key: np.array([row[key] for row in rows]) for key in rows[0]})
