import numpy as np
import pytest

from poi_assets.kernels import Rows, pointers
from poi_assets.kernels.sparse import stacked


@pytest.mark.parametrize("seed", range(20))
def test_sums_and_stacks_match_dense_ones(seed):
    rng = np.random.default_rng(seed)
    dense = rng.integers(0, 3, (5, 7)) * (rng.random((5, 7)) < seed / 20)
    left = Rows.from_pairs(*np.nonzero(dense), 5, dense[dense > 0])
    indptr = pointers(rng.integers(0, 9, 5))
    unordered = Rows(indptr, rng.integers(0, 7, indptr[-1], np.int32), np.ones(indptr[-1], np.float32))
    total = left.plus(unordered)
    assert total.to_scipy(7).has_canonical_format
    expected = dense + unordered.to_scipy(7).toarray()
    np.testing.assert_array_equal(stacked([total, left]).to_scipy(7).toarray(), np.vstack([expected, dense]))
