"""Loops that NumPy would need temporaries for, compiled by Numba."""

from collections.abc import Callable
from functools import cache, wraps
from typing import ParamSpec, TypeVar, cast

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def compiled(kernel: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Compile a kernel on its first call, since Numba is slow to import. One kernel cannot call another."""

    @cache
    def machine_code() -> Callable[Arguments, Result]:
        import numba  # noqa: PLC0415

        try:
            return cast(Callable[Arguments, Result], numba.njit(kernel, cache=True, nogil=True))
        except RuntimeError:  # Neither the package nor the home folder can be written to.
            return cast(Callable[Arguments, Result], numba.njit(kernel, nogil=True))

    @wraps(kernel)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        return machine_code()(*arguments, **keywords)

    return call
