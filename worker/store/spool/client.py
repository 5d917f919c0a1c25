"""An S3 client that calls the endpoint that it was given, and nothing else."""

import os
import threading
from functools import cache
from typing import Any

import boto3
import botocore.session
from botocore.config import Config

from worker.settings.spool import Bucket

CONNECT_SECONDS = 3
SILENCE_SECONDS = 10
CONNECTIONS = 64

# In place of the AWS_* variables and the files in ~/.aws, which were written for other programs.
_OWN_CONFIGURATION = {
    name: (None, None, value, None)
    for name, value in {
        "profile": None,
        "config_file": os.devnull,
        "credentials_file": os.devnull,
        "csm_enabled": False,
    }.items()
}
_lock = threading.Lock()


def client_for(bucket: Bucket) -> Any:
    """Return this process's S3 client. Threads share one, but a forked process must not share its sockets."""
    with _lock:
        return _client(bucket, os.getpid())


@cache
def _client(bucket: Bucket, _process: int) -> Any:
    access_key, secret_key = bucket.keys or (None, None)  # With both, botocore looks for no others.
    session = botocore.session.Session(_OWN_CONFIGURATION if bucket.keys else None)
    config = Config(
        defaults_mode="legacy",  # `auto` asks the instance metadata service for its region.
        proxies={},
        use_dualstack_endpoint=False,
        use_fips_endpoint=False,
        signature_version="s3v4",
        # A file's name is its hash, which goes with it as a checksum and is checked again on reading.
        s3={"addressing_style": "path", "payload_signing_enabled": False},
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        connect_timeout=CONNECT_SECONDS,
        read_timeout=SILENCE_SECONDS,
        retries={"mode": "standard", "total_max_attempts": 2},
        max_pool_connections=CONNECTIONS,
    )
    return boto3.Session(botocore_session=session).client(
        "s3",
        endpoint_url=bucket.location.endpoint,
        region_name=bucket.region,
        aws_access_key_id=access_key,
        aws_secret_access_key=secret_key,
        verify=str(bucket.ca_file) if bucket.ca_file else True,
        config=config,
    )
