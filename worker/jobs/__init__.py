"""The queue in SQL, and the processes that work through it."""
