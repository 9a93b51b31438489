"""Each move alone keeps the exact posterior over all MAGs on four and five variables."""

import pytest

from tests.support.mag_exactness import MOVES, move_test


@pytest.mark.parametrize("size", [4, 5])
@pytest.mark.parametrize("move", MOVES)
def test_a_move_keeps_the_posterior(move, size):
    p_value, moved = move_test(move, size, graphs=2500, seed=1)
    assert p_value > 1e-3
    assert moved > 0.2
