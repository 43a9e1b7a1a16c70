telemetry:
  enabled: false

nux:
  enabled: false

# Steps report through metadata, and their output could quote personal data.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

# Without this, every event of every run is printed by `poi ui`.
python_logs:
  python_log_level: INFO

concurrency:
  runs:
    max_concurrent_runs: 4

retention:
  schedule:
    purge_after_days: 90
  sensor:
    purge_after_days:
      skipped: 1
      failure: 30
      success: 90

# One run at a time for each dataset.
run_coordinator:
  module: poi_assets.assets.queue
  class: DatasetQueue
