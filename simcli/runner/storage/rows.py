"""Serializes replicates as a chunk, and reads the chunks of a cell as columns."""

import contextlib
import io
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, override
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

# One replicate. Vectors of floats may differ in length from one replicate to the next.
Row = Mapping[str, ArrayLike]

MAX_BLOCK_VALUES = 2**23  # 64 MB, of which a reduction may need several copies
_LENGTHS_SUFFIX = ".lengths"  # of the array that accompanies a column of ragged vectors


def pack_rows(rows: Sequence[Row]) -> bytes:
    """Serialize consecutive replicates as the bytes of an .npz file."""
    columns: dict[str, Any] = {}
    for name in rows[0]:
        blocks = [np.asarray(row[name])[np.newaxis] for row in rows]
        columns[name] = _concatenate_padded(blocks)
        if any(block.size != blocks[0].size for block in blocks):
            columns[name + _LENGTHS_SUFFIX] = [block.size for block in blocks]
    chunk = io.BytesIO()
    np.savez(chunk, **columns)  # NumPy 2.0 would store `allow_pickle` as a column
    return chunk.getvalue()


def _concatenate_padded(blocks: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Concatenate along axis 0, and pad shorter vectors with NaN."""
    if len({block.shape[1:] for block in blocks}) > 1:
        width = max(block.shape[1] for block in blocks)
        blocks = [
            np.pad(block, [(0, 0), (0, width - block.shape[1])], constant_values=np.nan)
            for block in blocks
        ]
    return np.concatenate(blocks)


class Rows(Mapping[str, NDArray[Any]]):
    """Rows stacked along a first axis, in replicate order, with shorter vectors padded by NaN.

    `pieces` lists the path of each chunk, and the slice of its rows to use. Each lookup reads
    from disk, so assign a column to a variable before a loop.
    """

    def __init__(self, pieces: list[tuple[Path, slice]]) -> None:
        self._pieces = pieces
        with np.load(pieces[0][0]) as chunk:
            self._names = [name for name in chunk if not name.endswith(_LENGTHS_SUFFIX)]
        # A column stays in memory only while a caller references it.
        self._cache: WeakValueDictionary[str, NDArray[Any]] = WeakValueDictionary()

    @override
    def __getitem__(self, name: str) -> NDArray[Any]:
        column = self._cache.get(name)
        if column is None:
            column = _concatenate_padded([_read_column(*piece, name) for piece in self._pieces])
            self._cache[name] = column
        return column

    def take_replicates(self, count: int) -> Rows:
        """Return the first `count` replicates."""
        pieces = []
        for path, part in self._pieces:
            if count > 0:
                pieces.append((path, slice(part.start, min(part.stop, part.start + count))))
            count -= part.stop - part.start
        return Rows(pieces)

    def take_entries(self, name: str, indices: int | Sequence[Any]) -> NDArray[Any]:
        """Return `self[name][:, indices]`, with at most one chunk in memory."""
        column = self._cache.get(name)
        if column is not None:
            return column.take(indices, axis=1)
        return np.concatenate([_read_column(*p, name).take(indices, axis=1) for p in self._pieces])

    def iter_blocks(self, name: str) -> Iterator[NDArray[Any]]:
        """Yield `self[name][:, start:stop]` in blocks of `MAX_BLOCK_VALUES`, if not ragged."""
        count = sum(part.stop - part.start for _, part in self._pieces)
        width = max(MAX_BLOCK_VALUES // count, 2)
        first = self[name] if name in self._cache else _read_column(*self._pieces[0], name)
        if first.shape[1] <= width:
            yield self[name]
            return
        # Temporary files beside the chunks let each chunk be read once, not once per block.
        with contextlib.ExitStack() as stack:
            files = {
                start: stack.enter_context(tempfile.TemporaryFile(dir=self._pieces[0][0].parent))
                for start in range(0, first.shape[1], width)
            }
            for piece in self._pieces:
                block = _read_column(*piece, name)
                for start, file in files.items():
                    file.write(block[:, start : start + width].tobytes())
            for file in files.values():
                file.seek(0)
                yield np.fromfile(file, first.dtype).reshape(count, -1)

    @override
    def __contains__(self, name: object) -> bool:
        return name in self._names

    @override
    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    @override
    def __len__(self) -> int:
        return len(self._names)


def _read_column(path: Path, part: slice, name: str) -> NDArray[Any]:
    with np.load(path) as chunk:
        block: NDArray[Any] = chunk[name][part]
        if name + _LENGTHS_SUFFIX not in chunk:
            return block
        # Padding that only an excluded row needs would make results depend on chunk boundaries.
        return block[:, : chunk[name + _LENGTHS_SUFFIX][part].max()]
