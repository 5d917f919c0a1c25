"""Offline: data, networks, recipes, evaluation, export and the `thyrad-train` command."""
