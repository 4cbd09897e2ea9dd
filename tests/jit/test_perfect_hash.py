import numpy as np
import pytest

from streamclf.errors import ModelError
from streamclf.jit.compiler import kernel
from streamclf.jit.perfect_hash import build_table, find, propose
from tests.support import twins


@kernel
def look_up(pilots, rows, keys):
    found, proposed = np.empty(len(keys), np.int64), np.empty(len(keys), np.uint32)
    for i in range(len(keys)):
        found[i] = find(pilots, rows, keys[i])
    propose(pilots, rows, keys, proposed)
    return found, proposed


@pytest.mark.parametrize("count", [0, 1, 2, 7, 1000, 200_000])
def test_it_finds_its_keys_and_no_others(count):
    drawn = np.random.default_rng(count).integers(1, 2**64, count + 1000, np.uint64)
    keys = np.sort(drawn[:count])
    table, slots = build_table(keys, 4)
    assert len(set(slots.tolist())) == count
    found, proposed = look_up(*table, keys)
    assert found.tolist() == proposed.tolist() == slots.tolist()
    assert (look_up(*table, drawn[count:].copy())[0] == len(table.rows) - 1).all()
    assert table.rows.ctypes.data % 64 == 0


def test_keys_that_share_their_low_bits_find_places():
    # As the 4-grams with one last letter do.
    for seed in range(300):
        grams = np.unique(np.random.default_rng(seed).integers(1, 2**40, 300, np.uint64)) << np.uint64(16)
        keys = np.sort(grams * np.uint64(twins.GRAM))
        assert len(set(build_table(keys, 2)[1].tolist())) == len(keys)


def test_keys_that_are_not_hashes_are_refused():
    with pytest.raises(ModelError, match="not hashes"):
        build_table(np.arange(100_000, dtype=np.uint64), 2)
