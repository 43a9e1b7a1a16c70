"""How kernels that share code are compiled, and the helpers that they call."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

_ENTRY: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_INNER: dict[str, Any] = _ENTRY | {"no_cpython_wrapper": True, "_nrt": False}


def compiler(*callees: str) -> Callable[[Callable[..., Any]], Any]:
    """What compiles kernels that call into these files of `models/`.

    Numba's cache watches only a function's own file, so a checksum of the others joins its name.
    """
    version = zlib.crc32(b"".join((Path(__file__).parent / file).read_bytes() for file in callees))

    def compile_(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{version:08x}"
        return njit(cache=True, nogil=True, **_ENTRY)(function)

    return compile_


kernel = compiler("simd.py", "sifting.py")
"""For a function that Python calls."""
helper: Any = njit(**_INNER)
"""For a function that only kernels call. It cannot allocate, and so need not count references."""
inline: Any = njit(forceinline=True, **_INNER)
"""A helper in a hot loop, where a call would cost more than the work."""
unordered: Any = njit(fastmath={"reassoc", "contract"}, **_INNER)
"""A helper whose sums may be taken in any fixed order, which lets them vectorise."""
