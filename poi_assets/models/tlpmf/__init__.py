"""TL-PMF and PMF: matrix factorisation, with and without topics and regional popularity."""
