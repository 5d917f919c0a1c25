"""Types and helpers that every stage of the pipeline shares."""
