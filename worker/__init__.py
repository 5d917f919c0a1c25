"""The service: intake, jobs, the store and the `thyrad` command."""
