"""How Numba compiles. Every compiled function takes one of these decorators."""

import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from numba import njit
from numba.extending import is_jitted

_KERNEL: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_HELPER: dict[str, Any] = _KERNEL | {"no_cpython_wrapper": True, "_nrt": False}


@cache
def _checksum(file: str | Path) -> int:
    return zlib.crc32(Path(file).read_bytes())


_THIS_PACKAGE = sum(map(_checksum, Path(__file__).parent.glob("*.py")))


def _callees_checksum(module: str) -> int:
    """Of every other module whose compiled functions this one imports, directly or not."""
    imported = {value.__module__ for value in vars(sys.modules[module]).values() if is_jitted(value)} - {
        module
    }
    return sum(_checksum(sys.modules[name].__file__) + _callees_checksum(name) for name in imported)


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """For a function that Python calls. It releases the GIL, and is compiled once per install."""
    # Numba's cache watches only the function's own file, so a checksum of its callees' files joins its name.
    function.__qualname__ += f"_{_THIS_PACKAGE + _callees_checksum(function.__module__):x}"
    compiled = njit(nogil=True, **_KERNEL, **options)(function)
    with suppress(RuntimeError):  # no folder can be written, so each process compiles for itself
        compiled.enable_caching()
    return compiled


fma_kernel = partial(kernel, fastmath={"contract"})
"""A kernel that may fuse multiplications with additions."""
helper: Any = njit(**_HELPER)
"""For a function that only kernels call. It cannot allocate, and so need not count references."""
inline: Any = njit(forceinline=True, **_HELPER)
"""A helper in a hot loop, where a call would cost more than the work."""
unordered: Any = njit(fastmath={"reassoc", "contract"}, **_HELPER)
"""A helper whose sums may be taken in any fixed order, which lets them vectorise."""
expanded: Any = njit(inline="always", error_model="numpy")
"""For a function that Numba pastes into its caller before typing it. It may allocate and slice."""
