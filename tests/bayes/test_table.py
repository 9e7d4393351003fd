import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from spamfilter.bayes.rows import Rows
from spamfilter.bayes.table import CountTable

BITS = 10
token_sets = st.sets(st.integers(0, 40) | st.integers(0, (1 << BITS) - 1), min_size=1)


@given(st.lists(st.tuples(token_sets, st.tuples(st.integers(-3, 3), st.integers(-3, 3))), min_size=1, max_size=4))
def test_changes_beside_a_table_read_as_changes_in_it(lessons):
    dense, sparse = CountTable.empty(BITS, 2), CountTable.empty(BITS, 2).branch()
    for tokens, weights in lessons:
        for table in dense, sparse:
            table.add(Rows.of([np.array(sorted(tokens), np.uint32)]), np.array([weights], np.int32))
    assert not sparse.base.any()
    assert np.array_equal(sparse.gather(np.arange(1 << BITS, dtype=np.uint32)), dense.base)
