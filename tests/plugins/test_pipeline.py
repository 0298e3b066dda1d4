"""The shorter way through numba's compiler gives what its own way gives."""

import numba
import numpy as np
import pytest

from hybridneat.plugins.kernels.draws import scramble
from hybridneat.plugins.kernels.pipeline import empty, zeros
from hybridneat.plugins.kernels.wiring import NODE


@numba.njit
def allocated(shape, dtype):
    return zeros(shape, dtype), empty(shape, dtype)


@pytest.mark.parametrize(
    ("shape", "dtype"), [(5, np.dtype("?")), ((0, 16), np.dtype("f4")), ((7, 3, 2), NODE)]
)
def test_a_kernels_arrays_are_as_numpys_and_start_on_a_line_of_the_cache(shape, dtype):
    wanted = np.zeros(shape, dtype)
    for _ in range(20):
        zeroed, unset = allocated(shape, dtype)
        np.testing.assert_array_equal(zeroed, wanted, strict=True)
        assert (unset.shape, unset.dtype) == (wanted.shape, dtype)
        for array in (zeroed, unset) if wanted.size else ():
            assert array.strides == wanted.strides and array.ctypes.data % 64 == 0
            array.view(np.uint8).fill(1)  # the next arrays may get this memory


def test_an_array_that_cannot_be_had_is_an_error():
    with pytest.raises(MemoryError):
        allocated((2**50, 16), np.dtype("f4"))


def test_a_helper_serves_a_function_that_numba_compiles_in_its_own_way():
    first_of_splitmix64 = numba.njit(lambda: scramble(np.uint64(0x9E3779B97F4A7C15)))
    assert first_of_splitmix64() == 0xE220A8397B1DCDAF
