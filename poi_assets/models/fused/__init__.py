"""The fused recommender: candidates from cheap signals, described by every signal, ranked by an ensemble."""
