import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from legged_amp import rotations

vectors = st.tuples(*[st.floats(-1.7, 1.7)] * 3).map(lambda values: torch.tensor(values, dtype=torch.float64))


@given(vectors, vectors, vectors)
def test_rotations_agree_with_scipy(a, b, point):
    first, second = rotations.from_rotation_vector(a), rotations.from_rotation_vector(b)
    expected = Rotation.from_rotvec(a.numpy()) * Rotation.from_rotvec(b.numpy())
    product = rotations.multiply(first, second)
    assert np.allclose(rotations.rotate(product, point), expected.apply(point.numpy()))
    assert np.allclose(rotations.rotate_inverse(product, point), expected.inv().apply(point.numpy()))
    assert np.allclose(rotations.projected_gravity(product), expected.inv().apply([0, 0, -1]))
    assert np.allclose(rotations.from_xyzw(torch.tensor(Rotation.from_rotvec(a.numpy()).as_quat())), first)


@given(vectors, st.sampled_from([-1, 1]))
def test_rotation_vectors_round_trip_with_either_sign(vector, sign):
    assert torch.allclose(rotations.to_rotation_vector(sign * rotations.from_rotation_vector(vector)), vector)
