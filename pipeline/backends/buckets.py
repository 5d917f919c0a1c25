"""The batch sizes that a GPU runs. A CUDA graph fixes its shapes, so a batch is padded up to one of these."""

BUCKETS = (1, 4, 16, 32, 64)


def bucket_for(rows: int) -> int:
    return next(size for size in BUCKETS if size >= rows)
