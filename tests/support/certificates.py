"""Self-signed certificates for loopback, made by OpenSSL. Each is its own authority."""

import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.support.servers import program


class Identity(NamedTuple):
    certificate: Path
    key: Path


def new_identity(folder, name, *, address="127.0.0.1"):
    identity = Identity(folder / f"{name}.pem", folder / f"{name}.key")
    command = [program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
    command += ["-subj", f"/CN={name}", "-addext", f"subjectAltName=IP:{address}"]
    subprocess.run(
        [*command, "-out", identity.certificate, "-keyout", identity.key], check=True, capture_output=True
    )
    return identity
