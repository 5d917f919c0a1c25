"""The job queue in SQL, and the processes that work through it.

A batch is claimed in `leases`, analysed in `batch_runner` and, after a crash, queued again in `retries`.
`closing` finds the studies whose images are all analysed, and `aggregation` computes their results.
"""
