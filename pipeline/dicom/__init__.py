"""Finds and decodes input files: DICOM, and the pictures and videos that scanners export."""
