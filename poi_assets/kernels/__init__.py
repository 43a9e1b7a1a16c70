"""Compiled building blocks that know nothing of recommending. The commonest are named here."""

from poi_assets.kernels.arrays import Bools, Doubles, Floats, Ints, Longs
from poi_assets.kernels.compiling import helper, inline, kernel
from poi_assets.kernels.search import after, listed_in, position
from poi_assets.kernels.sparse import Rows, entries, owners, pointers

__all__ = ["Bools", "Doubles", "Floats", "Ints", "Longs", "Rows"]
__all__ += ["after", "entries", "helper", "inline", "kernel", "listed_in", "owners", "pointers", "position"]
