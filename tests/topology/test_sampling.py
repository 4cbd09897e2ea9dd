import numpy as np
import pytest

from streamclf.topology.sampling import Estimate, is_sampled


def test_the_sample_is_even_and_follows_no_pattern_of_offsets():
    offsets = np.arange(400_000)
    drawn = is_sampled(np.zeros_like(offsets), offsets, 0.01)
    for part in (drawn[::2], drawn[1::2], drawn[::100][:3000], drawn[:100_000]):
        assert part.mean() == pytest.approx(0.01, abs=4 * (0.01 / len(part)) ** 0.5)
    assert (drawn & is_sampled(np.ones_like(offsets), offsets, 0.01)).mean() < 0.0003
    assert is_sampled(offsets, offsets, 1).all() and not is_sampled(offsets, offsets, 0).any()


def test_the_estimate_is_wilsons():
    # 81 of 100: (0.81 + 0.0192 ± 1.96 x sqrt(0.001539 + 0.000096)) / 1.0384
    found = Estimate.of([True] * 81 + [False] * 19)
    assert (found.value, found.low, found.high) == pytest.approx((0.81, 0.7222, 0.8749), abs=1e-4)
    assert Estimate.of([]) is None
