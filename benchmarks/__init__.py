import poi_assets  # noqa: F401  (POI_THREADS must reach BLAS before a benchmark imports NumPy)
