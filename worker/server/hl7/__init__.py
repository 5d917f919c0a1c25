"""The listener for ADT messages, by which the RIS updates and merges patients."""
