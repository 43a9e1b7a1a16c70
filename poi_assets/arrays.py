"""Array types, and the sparse rows that kernels take."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Bools = NDArray[np.bool_]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]


def pointers(sizes: ArrayLike) -> Longs:
    """Where each of several consecutive rows starts, and the last one ends."""
    sizes = np.asarray(sizes)
    indptr = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=indptr[1:])
    return indptr


def owners(indptr: Longs) -> Ints:
    """The row of each entry."""
    return np.repeat(np.arange(len(indptr) - 1, dtype=np.int32), np.diff(indptr))


def listed_in(ascending: Ints | Longs, values: Ints | Longs) -> Bools:
    """Whether each value is in a list."""
    if not len(ascending):
        return np.zeros(len(values), np.bool_)
    return ascending.take(ascending.searchsorted(values), mode="clip") == values


@njit(cache=True, nogil=True)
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
    def from_pairs(row: ArrayLike, column: ArrayLike, height: int, values: ArrayLike | None = None) -> "Rows":
        """Rows from coordinates. Repeated pairs add up, each counting 1 unless it has a value."""
        keys = np.asarray(row, np.int64) << 32 | np.asarray(column, np.int64)
        if values is None:
            keys, sums = np.unique(keys, return_counts=True)
        else:
            keys, slot = np.unique(keys, return_inverse=True)
            sums = np.bincount(slot, np.asarray(values), len(keys))
        indptr = pointers(np.bincount(keys >> 32, minlength=height))
        return Rows(indptr, keys.astype(np.int32), sums.astype(np.float32))

    @staticmethod
    def empty(height: int) -> "Rows":
        return Rows(np.zeros(height + 1, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))

    @property
    def height(self) -> int:
        return len(self.indptr) - 1

    @property
    def sizes(self) -> Longs:
        return np.diff(self.indptr)

    @property
    def owners(self) -> Ints:
        return owners(self.indptr)

    def row(self, i: int) -> Ints:
        return self.indices[self.indptr[i] : self.indptr[i + 1]]

    def take(self, rows: Ints) -> "Rows":
        """The chosen rows, in that order. Row -1 is empty."""
        indptr, positions = gather(self.indptr, rows)
        return Rows(indptr, self.indices[positions], self.values[positions])

    def keep(self, mask: Bools) -> "Rows":
        """The same rows with only the marked entries."""
        return Rows(pointers(mask)[self.indptr], self.indices[mask], self.values[mask])

    def in_columns(self, mask: Bools) -> "Rows":
        """The same rows with only the entries of the marked columns."""
        return self.keep(mask[self.indices])

    def plus(self, other: "Rows") -> "Rows":
        if not len(other.indices):
            return self
        if not len(self.indices):
            return other
        row, column, values = (
            np.concatenate(pair)
            for pair in zip((self.owners, *self[1:]), (other.owners, *other[1:]), strict=True)
        )
        return Rows.from_pairs(row, column, self.height, values)

    def holds(self, row: Ints, column: Ints) -> Bools:
        """Whether each (row, column) pair is an entry."""
        keys = self.owners.astype(np.int64) << 32 | self.indices
        return listed_in(keys, row.astype(np.int64) << 32 | column)

    def transposed(self, width: int) -> "Rows":
        columns = self.to_scipy(width).tocsc()
        return Rows(columns.indptr.astype(np.int64), columns.indices.astype(np.int32), columns.data)

    def to_scipy(self, width: int) -> "csr_array":
        from scipy.sparse import csr_array  # serving never needs it

        indptr = self.indptr.astype(np.int32) if self.indptr[-1] < 2**31 else self.indptr
        return csr_array((self.values, self.indices, indptr), shape=(self.height, width))
