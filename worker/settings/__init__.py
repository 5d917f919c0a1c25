"""Every setting, read from `THYRAD_*` environment variables."""
