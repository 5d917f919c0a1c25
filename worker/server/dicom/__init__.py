"""The DICOM listener: a C-ECHO and C-STORE service class provider (SCP).

It is written by hand because pynetdicom's listener polls, and measured twice the CPU time for each image.
"""
