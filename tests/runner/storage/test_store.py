import itertools
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from simcli.runner.storage.rows import pack_rows
from simcli.runner.storage.store import ChunkStore, compute_cache_key
from simcli.studies.streams import create_stream


def create_cell(key_fields):
    return SimpleNamespace(get_cache_key_fields=lambda: key_fields)


def create_row(index):
    return {"index": index, "ragged": np.full(index * 7 % 5, float(index))}


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(1, 8)), max_size=6), st.integers(1, 20))
def test_arbitrary_overlapping_chunks_give_the_rows_in_order(spans, count):
    chunks = [range(start, start + length) for start, length in spans]
    with tempfile.TemporaryDirectory() as directory:
        for indices in chunks:
            ChunkStore(Path(directory), "key").add(
                indices, pack_rows([*map(create_row, indices)]), create_cell({}), {}
            )
        store = ChunkStore(Path(directory), "key")
        missing = sorted(set(range(count)).difference(*chunks))
        assert list(itertools.chain(*store.find_missing_ranges(count))) == missing
        available = store.count_available(count)
        assert available == min(missing, default=count)
        if available:
            vectors = [create_row(index)["ragged"] for index in range(available)]
            padded = np.full((available, max(map(len, vectors))), np.nan)
            for padded_row, vector in zip(padded, vectors, strict=True):
                padded_row[: len(vector)] = vector
            rows = store.load_rows(available)
            assert list(rows) == ["index", "ragged"]
            assert rows["index"].tolist() == list(range(available))
            np.testing.assert_array_equal(rows["ragged"], padded, strict=True)


def test_a_cache_key_depends_on_values_and_not_on_their_order_or_type():
    key = compute_cache_key(create_cell({"a": 1, "b": [2.5]}))
    assert key == compute_cache_key(create_cell({"b": (2.5,), "a": 1.0}))
    assert key != compute_cache_key(create_cell({"a": 1, "b": [2.5000000000000004]}))


def test_every_part_of_a_streams_identity_changes_its_numbers():
    identities = list(itertools.product([0, 1], [1, 2, np.inf], [0, 1], ["a", "b"], [0, 1]))
    draws = [create_stream(*identity).random() for identity in identities]
    assert len(set(draws)) == len(identities)
    assert draws == [create_stream(*identity).random() for identity in identities]
