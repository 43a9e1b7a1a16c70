"""Computing one partition, here or on a cluster, and recording it."""
