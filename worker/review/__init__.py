"""Review of results by readers: their actions, the reviewed study, and its signature."""
