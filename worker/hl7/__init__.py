"""HL7 version 2: its text format, acknowledgements and MLLP framing.

python-hl7 corrupts line breaks and non-ASCII text when it escapes them, so it and hl7apy only check this
code, in the tests.
"""
