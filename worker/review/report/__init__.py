"""The report: its findings as data, and the template that puts them into words."""
