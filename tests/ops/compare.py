import numpy as np


def assert_same(found, expected, label=""):
    """Dtype and shape exactly; floats within 1e-5, relative and of the largest magnitude."""
    assert isinstance(found, np.ndarray), label
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape), label
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(found, expected, label)
        return
    largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=1))
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5 * largest, err_msg=label)


def from_json(tensor):
    return np.array(tensor["data"], tensor["dtype"]).reshape(tensor["shape"])
