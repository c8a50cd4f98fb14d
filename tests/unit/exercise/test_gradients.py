import numpy as np

from autograder.exercise import Exercise, finite_differences


def test_error_is_a_hundredth_of_the_default_tolerance():
    x = np.random.default_rng(0).standard_normal((4, 5))
    gradient = finite_differences(lambda: np.tanh(3 * x).sum(), x)
    np.testing.assert_allclose(gradient, 3 / np.cosh(3 * x) ** 2, rtol=0, atol=Exercise.atol / 100)


def test_dict_of_arrays_is_differentiated_and_restored():
    params = {"a": np.array([0.1, 0.2]), "b": np.array([0.3, 0.4])}
    gradients = finite_differences(lambda: params["a"] @ params["b"], params)
    np.testing.assert_allclose([gradients["a"], gradients["b"]], [[0.3, 0.4], [0.1, 0.2]])
    assert [array.tolist() for array in params.values()] == [[0.1, 0.2], [0.3, 0.4]]
