import re

import numba
import pytest

from simcli.jit import inline_kernel, noinline_kernel


def multiply_by_two(x):
    return 2 * x


def test_an_internal_kernel_gets_no_machine_code_of_its_own():
    inner = inline_kernel(multiply_by_two)
    assert numba.njit(lambda x: inner(x) + 1)(3) == 7
    (compiled,) = inner.overloads.values()
    assert not compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


@pytest.mark.parametrize(
    ("decorator", "is_called"), [(noinline_kernel, True), (inline_kernel, False)]
)
def test_only_a_noinline_kernel_is_emitted_as_a_call(decorator, is_called):
    inner = decorator(multiply_by_two)
    outer = numba.njit(lambda x: inner(x) + 1)
    assert outer(3) == 7
    (code,) = outer.inspect_llvm().values()
    assert bool(re.search(r"call .*multiply_by_two", code)) == is_called
