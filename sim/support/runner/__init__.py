"""Running a sweep's tasks, in process or on a cluster, and resuming them."""
