import importlib
import sys

import pytest
from numba.core.caching import _CacheLocator

from poi_assets.kernels import compiling

CALLEE = "from poi_assets.kernels.compiling import helper\n\n@helper\ndef step(x):\n    return x + {}\n"
CALLER = "from poi_assets.kernels.compiling import kernel\nfrom callee import step\n\n"
CALLER += "@kernel\ndef run(x):\n    return step(x)\n"


@pytest.fixture
def run_with(tmp_path, monkeypatch):
    """Imports a kernel whose callee, in another file, adds the given number."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "caller.py").write_text(CALLER)

    def load(number):
        (tmp_path / "callee.py").write_text(CALLEE.format(number))
        compiling._checksum.cache_clear()
        for module in ("caller", "callee"):
            monkeypatch.delitem(sys.modules, module, raising=False)
        return importlib.import_module("caller").run

    return load


def test_a_kernel_is_cached_until_a_callee_in_another_file_is_edited(run_with):
    assert run_with(1)(10) == 11
    again = run_with(1)
    assert again(10) == 11 and again.stats.cache_hits
    assert run_with(2)(10) == 12


def test_a_kernel_runs_where_no_cache_can_be_written(run_with, monkeypatch):
    def refuse(_):
        raise PermissionError

    monkeypatch.setattr(_CacheLocator, "ensure_cache_path", refuse)
    run = run_with(1)
    assert run(10) == 11 and run.stats.cache_path is None
