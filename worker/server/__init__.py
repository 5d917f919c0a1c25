"""The listeners of `thyrad serve`: DICOM and HTTP."""
