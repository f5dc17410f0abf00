"""Compile the loops that numpy would make slow, and let go of the GIL while they run.

The first call after an install waits for the compiler. Plain loops over arrays that the caller has allocated
compile several times faster than array expressions. A kernel's cache is renewed only when its own file
changes, so it calls no kernel, and reads no constant, from another file.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class _Kernel:
    """Numba is imported on the first call, so that work which needs no kernel does not wait for it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        update_wrapper(self, function)

    @cached_property
    def _dispatcher(self) -> Any:
        import numba

        from napari_gops.kernel_cache import KernelCache

        dispatcher: Any = numba.njit(self._function, **_OPTIONS)
        with suppress(RuntimeError, OSError):  # no folder can be written
            dispatcher._cache = KernelCache(self._function)
        return dispatcher

    @property
    def _numba_type_(self) -> Any:
        """What numba asks of it when another kernel calls this one."""
        return self._dispatcher._numba_type_

    def __call__(self, *arguments: Any) -> Any:
        return self._dispatcher(*arguments)


def compiled(function: Function) -> Function:
    return cast(Function, _Kernel(function))
