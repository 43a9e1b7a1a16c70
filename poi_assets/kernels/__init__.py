"""Compiled building blocks that know nothing of recommending: vectors, sparse rows, top-k, radius search."""
