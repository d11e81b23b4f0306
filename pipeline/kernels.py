"""How every Numba kernel is compiled, and how kernels share a worker's cores."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")

# Enough licence to vectorize sums, while infinities and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp", "afn"}


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, release the GIL, and keep the machine code between runs."""
    options: dict[str, Any] = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # a read-only install with no writable cache folder
        compiled = numba.njit(**options)(function)
    return cast(Callable[P, R], compiled)


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """A piece of a kernel's inner loop, where a call that passes arrays would cost too much."""
    return cast(Callable[P, R], numba.njit(inline="always")(function))


def in_threads(function: Callable[[Any], R], items: Iterable[Any], threads: int) -> list[R]:
    """Map over items with plain threads: Numba's own pool can abort under Dask's."""
    if threads == 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))
