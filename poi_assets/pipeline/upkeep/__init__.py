"""The inbox, erasure, garbage collection and damage."""
