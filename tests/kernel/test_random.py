import zlib

import casadi as ca
import numpy as np
import pytest
import scipy.stats
from support import evaluate

from stillair import kernel as k

TURNS = [(10, 26), (11, 21), (13, 27), (23, 5), (6, 20), (17, 11), (25, 10), (18, 20)]


def threefry(counter, key, rounds):
    """Threefry-4x32 as its paper draws it: mix neighbours, then permute the words."""
    key = [*key, 0x1BD11BDA ^ key[0] ^ key[1] ^ key[2] ^ key[3]]
    x = [(word + part) % 2**32 for word, part in zip(counter, key, strict=False)]
    for r in range(rounds):
        for a, turn in zip((0, 2), TURNS[r % 8], strict=True):
            x[a] = (x[a] + x[a + 1]) % 2**32
            x[a + 1] = ((x[a + 1] << turn | x[a + 1] >> 32 - turn) % 2**32) ^ x[a]
        x = [x[0], x[3], x[2], x[1]]
        if r % 4 == 3:
            s = r // 4 + 1
            x = [(x[i] + key[(s + i) % 5] + s * (i == 3)) % 2**32 for i in range(4)]
    return x


@pytest.mark.parametrize("target", [None, k.Target(4), k.SCALAR, k.DOUBLE], ids=str)
def test_draws_are_threefry_of_seed_run_tick_and_stream_on_every_target(target):
    published = [0x9C6CA96A, 0xE17EAE66, 0xFC10ECD4, 0x5256A7D8]  # Random123's known answer
    assert threefry([0] * 4, [0] * 4, 20) == published
    draws = evaluate(lambda _: k.uniform("gust", 7, 4), [0] * 21, target, 5 << 32 | 9, first_run=3)
    bits = [threefry([3 + run, 7, zlib.crc32(b"gust"), 0], [9, 5, 0, 0], 12) for run in range(21)]
    np.testing.assert_array_equal(draws, ((np.array(bits) >> 9) + 0.5) / 2**23)


def test_normals_are_normal_and_independent_across_streams_and_ticks():
    def draw(_):
        return ca.vertcat(k.normal("a", 0, 7), k.normal("a", 1, 2), k.normal("b", 0, 2))

    draws = evaluate(draw, np.zeros(100_000))
    assert min(scipy.stats.kstest(column, "norm").pvalue for column in draws.T) > 1e-3
    np.testing.assert_allclose(np.corrcoef(draws.T), np.eye(11), atol=0.015)
    np.testing.assert_allclose(np.corrcoef(draws.T**2), np.eye(11), atol=0.015)
