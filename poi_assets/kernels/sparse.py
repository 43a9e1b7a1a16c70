"""Sparse matrices in the CSR form that kernels take."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from poi_assets.kernels.arrays import Bools, Floats, Ints, Longs
from poi_assets.kernels.compiling import expanded, helper, kernel
from poi_assets.kernels.search import listed_in
from poi_assets.kernels.vectors import prefetch

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def pointers(sizes: ArrayLike) -> Longs:
    """Where each of several consecutive rows starts, and the last one ends."""
    sizes = np.asarray(sizes)
    indptr = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=indptr[1:])
    return indptr


def owners(indptr: Longs) -> Ints:
    """The row of each entry."""
    return np.arange(len(indptr) - 1, dtype=np.int32).repeat(indptr[1:] - indptr[:-1])


@kernel
def gather(indptr: Longs, rows: Ints) -> tuple[Longs, Longs]:
    """The pointers of the chosen rows, and the positions of their entries. Row -1 is empty."""
    taken = np.zeros(len(rows) + 1, np.int64)
    for i, row in enumerate(rows):
        taken[i + 1] = taken[i] + (indptr[row + 1] - indptr[row] if row >= 0 else 0)
    positions = np.empty(taken[-1], np.int64)
    for i, row in enumerate(rows):
        for j in range(taken[i + 1] - taken[i]):
            positions[taken[i] + j] = indptr[row] + j
    return taken, positions


class Rows(NamedTuple):
    """A sparse matrix in CSR form, each row's indices ascending and distinct."""

    indptr: Longs
    indices: Ints
    values: Floats

    @staticmethod
    def from_pairs(row: ArrayLike, column: ArrayLike, height: int, values: ArrayLike | None = None) -> Rows:
        """Rows from coordinates. Repeated pairs add up, each counting 1 unless it has a value."""
        keys = np.asarray(row, np.int64) << 32 | np.asarray(column, np.int64)
        sums: np.ndarray
        if values is None:
            keys, sums = np.unique(keys, return_counts=True)
        else:
            keys, slot = np.unique(keys, return_inverse=True)
            sums = np.bincount(slot, np.asarray(values), len(keys))
        indptr = pointers(np.bincount(keys >> 32, minlength=height))
        return Rows(indptr, keys.astype(np.int32), sums.astype(np.float32))

    @staticmethod
    def empty(height: int) -> Rows:
        return Rows(np.zeros(height + 1, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))

    @property
    def height(self) -> int:
        return len(self.indptr) - 1

    @property
    def sizes(self) -> Longs:
        return self.indptr[1:] - self.indptr[:-1]

    @property
    def owners(self) -> Ints:
        return owners(self.indptr)

    def row(self, i: int) -> Ints:
        return self.indices[self.indptr[i] : self.indptr[i + 1]]

    def take(self, rows: Ints) -> Rows:
        """The chosen rows, in that order. Row -1 is empty."""
        indptr, positions = gather(self.indptr, rows)
        return Rows(indptr, self.indices[positions], self.values[positions])

    def keep(self, mask: Bools) -> Rows:
        """The same rows with only the marked entries."""
        return Rows(pointers(mask)[self.indptr], self.indices[mask], self.values[mask])

    def in_columns(self, mask: Bools) -> Rows:
        """The same rows with only the entries of the marked columns."""
        return self.keep(mask[self.indices])

    def plus(self, other: Rows) -> Rows:
        """The other's rows may be in any order, and may repeat a column."""
        return Rows(*_plus(self, other)) if len(other.indices) else self

    def holds(self, row: Ints, column: Ints) -> Bools:
        """Whether each (row, column) pair is an entry."""
        keys = self.owners.astype(np.int64) << 32 | self.indices
        return listed_in(keys, row.astype(np.int64) << 32 | column)

    def transposed(self, width: int) -> Rows:
        columns = self.to_scipy(width).tocsc()
        return Rows(columns.indptr.astype(np.int64), columns.indices.astype(np.int32), columns.data)

    def to_scipy(self, width: int) -> csr_array:
        from scipy.sparse import csr_array  # serving never needs it

        indptr = self.indptr.astype(np.int32) if self.indptr[-1] < 2**31 else self.indptr
        return csr_array((self.values, self.indices, indptr), shape=(self.height, width))


@kernel
def _plus(left: Rows, right: Rows) -> tuple[Longs, Ints, Floats]:
    indptr, most = np.zeros(len(left.indptr), np.int64), len(left.indices) + len(right.indices)
    indices, values, size = np.empty(most, np.int32), np.empty(most, np.float32), 0
    for row in range(len(indptr) - 1):
        at, end, first = left.indptr[row], left.indptr[row + 1], right.indptr[row]
        columns = right.indices[first : right.indptr[row + 1]]
        for entry in np.argsort(columns):
            while at < end and left.indices[at] <= columns[entry]:
                indices[size], values[size] = left.indices[at], left.values[at]
                at, size = at + 1, size + 1
            if size == indptr[row] or indices[size - 1] != columns[entry]:
                indices[size], values[size] = columns[entry], 0
                size += 1
            values[size - 1] += right.values[first + entry]
        for rest in range(at, end):
            indices[size], values[size] = left.indices[rest], left.values[rest]
            size += 1
        indptr[row + 1] = size
    return indptr, indices[:size], values[:size]


def unweighted(rows: Rows) -> Rows:
    return rows._replace(values=np.ones_like(rows.values))


def normalised(rows: Rows) -> Rows:
    """Each row scaled to add up to 1."""
    owner = rows.owners
    totals = np.bincount(owner, rows.values, rows.height)
    return rows._replace(values=(rows.values / totals[owner]).astype(np.float32))


def stacked[Ragged: NamedTuple](parts: list[Ragged]) -> Ragged:
    """The rows of several matrices, or other tuples of pointers and entries, one below the other."""
    indptrs, *columns = zip(*parts, strict=True)
    return parts[0]._make(
        [pointers(np.concatenate([np.diff(one) for one in indptrs])), *map(np.concatenate, columns)]
    )


@expanded
def entries(rows: Rows, row: int) -> Ints:
    """`Rows.row`, for kernels."""
    return rows.indices[rows.indptr[row] : rows.indptr[row + 1]]


@helper
def prefetch_rows(rows: Rows, wanted: Ints) -> None:
    """Start reading some sparse rows into the cache. Read one by one, each would stall."""
    for row in wanted:
        prefetch(rows.indices, rows.indptr[row])
        prefetch(rows.values, rows.indptr[row])
