import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ranslice.policies.stacked.simd import GATED, LINEAR, RELU, matmul, transpose

sizes = st.integers(1, 50)


def integers(*shape):
    """Small whole numbers, whose products and sums are exact."""
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(np.float32)


@given(sizes, sizes, st.sampled_from([16, 32, 48, 80]), st.sampled_from("CF"))
def test_matmul_fills_its_output_and_nothing_else(rows, depth, columns, order):
    a, b = np.asarray(integers(rows, depth), order=order), integers(depth, columns)
    gate, product = integers(rows, columns), a @ b
    expected = {LINEAR: product, RELU: product.clip(0), GATED: product * (gate > 0)}
    for finish, values in expected.items():
        frame = np.full((rows + 2, columns + 2), 0.5, np.float32)
        matmul(frame[1:-1, 1:-1], a, b, finish, gate)
        np.testing.assert_array_equal(frame, np.pad(values, 1, constant_values=0.5))


@given(sizes, sizes, st.sampled_from("CF"), st.sampled_from("CF"))
def test_transpose_fills_its_corner_and_nothing_else(rows, columns, order, out_order):
    x = np.asarray(integers(rows, columns), order=order)
    frame = np.full((columns + 2, rows + 2), 0.5, np.float32, order=out_order)
    transpose(frame[1:, 1:], x)
    np.testing.assert_array_equal(frame, np.pad(x.T, 1, constant_values=0.5))
