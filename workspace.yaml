load_from:
  - python_module: poi_assets.definitions
