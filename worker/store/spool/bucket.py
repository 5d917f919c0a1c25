"""The spool on S3, under the same names as in a folder. A file is on this machine only while in use."""

import base64
import re
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any

from boto3.s3.transfer import TransferConfig
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, SSLError
from urllib3.exceptions import HTTPError

from worker.common.errors import SpoolError
from worker.settings.spool import Bucket
from worker.store.spool.client import client_for
from worker.store.spool.downloads import Downloads
from worker.store.spool.incoming import Incoming
from worker.store.spool.spool import MEGABYTE, Registry, Spool, StoredFile

MARKER = "thyrad-spool"
"""An object whose presence tells a file that is lost from a prefix that is wrong."""
REQUESTS_AT_ONCE = 4
PART_BYTES = 64 * MEGABYTE

_DIGEST = re.compile("[0-9a-f]{64}")
_CHECK_SERVER = "Check that the server is running, and THYRAD_SPOOL_URL."
_CHECK_KEYS = "Check THYRAD_S3_ACCESS_KEY, THYRAD_S3_SECRET_KEY and what they may do with the bucket."
_REMEDIES = {
    "NoSuchBucket": "Create the bucket, or check THYRAD_SPOOL_URL.",
    "AuthorizationHeaderMalformed": "Check THYRAD_S3_REGION.",
    "PermanentRedirect": "Name the bucket's own region in THYRAD_SPOOL_URL and THYRAD_S3_REGION.",
    "RequestTimeTooSkewed": "Set this machine's clock.",
}


class BucketSpool(Spool):
    """A spool in an S3 bucket."""

    def __init__(self, root: Path, bucket: Bucket, registry: Registry | None = None) -> None:
        super().__init__(root, registry)
        self._verified = self._prepared = False
        self._bucket = bucket
        self._name = bucket.location.name
        self._prefix = bucket.location.prefix

    def __str__(self) -> str:
        return str(self._bucket.location)

    def require(self) -> None:
        """Check the bucket on the first call. After that, it is checked again only when a file is missing."""
        if not self._verified:
            self._verify()
            self._verified = True
        self._make_folders()

    def prepare(self) -> None:
        if not self._prepared:
            super().prepare()
            self._prepared = True
        self.tidy()

    def keep(self, incoming: Incoming) -> None:
        key = self._key(incoming.digest)
        with self.writing(), incoming.path.open("rb") as file, self._server() as server:
            if incoming.size > PART_BYTES:
                parts = TransferConfig(
                    multipart_threshold=PART_BYTES,
                    multipart_chunksize=PART_BYTES,
                    use_threads=False,
                    preferred_transfer_client="classic",  # The other has a network stack of its own.
                )
                server.upload_fileobj(file, self._name, key, Config=parts)
            else:
                checksum = base64.b64encode(bytes.fromhex(incoming.digest)).decode()
                # As bytes, which go out in one piece, with no wait for a `100 Continue`.
                server.put_object(Bucket=self._name, Key=key, Body=file.read(), ChecksumSHA256=checksum)

    def sync(self, digests: Iterable[str]) -> None:
        """Do nothing: S3 answers a PUT only once the object is durable."""

    @contextmanager
    def files(
        self, digests: Sequence[str], waiting: Callable[[], None] = lambda: None
    ) -> Iterator[Sequence[Path]]:
        self.tidy()
        unwanted, pool = threading.Event(), ThreadPoolExecutor(REQUESTS_AT_ONCE)
        with ExitStack() as copies:
            try:
                futures = []
                for digest in digests:
                    copies.callback((copy := self.open()).discard)
                    futures.append(pool.submit(self._download, digest, copy, unwanted))
                yield Downloads(futures, waiting)
            finally:
                unwanted.set()
                # A request that hangs must not outlast the lease. It has nowhere left to write.
                pool.shutdown(wait=False, cancel_futures=True)

    def remove(self, digests: Collection[str]) -> None:
        """Delete the objects, one request each: servers disagree about the checksum of a bulk deletion."""
        self._verify()
        with self._server() as server, ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            keys = map(self._key, digests)
            list(pool.map(lambda key: server.delete_object(Bucket=self._name, Key=key), keys))

    def listing(self) -> Iterator[StoredFile]:
        self._verify()
        with self._server() as server:
            pages = server.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._name, Prefix=f"{self._prefix}sha256/"):
                for entry in page.get("Contents", ()):
                    if _DIGEST.fullmatch(digest := entry["Key"].rpartition("/")[2]):
                        yield StoredFile(digest, entry["LastModified"].timestamp())

    def _key(self, digest: str) -> str:
        return f"{self._prefix}sha256/{digest[:2]}/{digest}"

    def _download(self, digest: str, copy: Incoming, unwanted: threading.Event) -> Path:
        """Download an object. One whose hash differs from its name counts as lost."""
        with self.writing(), self._server() as server:
            if found := _unless_missing(lambda: server.get_object(Bucket=self._name, Key=self._key(digest))):
                with closing(found["Body"]) as body:
                    while (block := body.read(MEGABYTE)) and not unwanted.is_set():
                        copy.write(block)
        if copy.digest != digest and not unwanted.is_set():
            copy.discard()
            self._verify()
        return copy.path

    def _exists(self) -> bool:
        return self._has_marker(MARKER)

    def _create(self) -> None:
        self._put_marker(MARKER)

    def _has_mark(self, spool_id: str) -> bool:
        return self._has_marker(f"{MARKER}-{spool_id}")

    def _mark(self, spool_id: str) -> None:
        self._put_marker(f"{MARKER}-{spool_id}")

    def _holds(self, digest: str) -> bool:
        with self._server() as server:
            return bool(_unless_missing(lambda: server.head_object(Bucket=self._name, Key=self._key(digest))))

    def _has_marker(self, name: str) -> bool:
        """By GET, since the answer to a HEAD would not say why it was refused."""
        with self._server() as server:
            marker = _unless_missing(lambda: server.get_object(Bucket=self._name, Key=self._prefix + name))
            return bool(marker and marker["Body"].read())

    def _put_marker(self, name: str) -> None:
        with self._server() as server:
            server.put_object(Bucket=self._name, Key=self._prefix + name, Body=b"1\n")

    @contextmanager
    def _server(self) -> Iterator[Any]:
        """botocore's messages quote the URL of the object, so only their kind is passed on."""
        try:
            yield client_for(self._bucket)
        except ClientError as error:
            code = error.response["Error"].get("Code", "")
            refused = error.response["ResponseMetadata"].get("HTTPStatusCode") == HTTPStatus.FORBIDDEN
            remedy = _REMEDIES.get(code, _CHECK_KEYS if refused else _CHECK_SERVER)
            raise self._unavailable(f"the server answered {code}", remedy) from None
        except SSLError:
            raise self._unavailable("TLS failed", "Check THYRAD_S3_CA_FILE, and the URL's scheme.") from None
        except NoCredentialsError:
            raise self._unavailable("no role was found", _CHECK_KEYS) from None
        except (BotoCoreError, HTTPError) as error:
            raise self._unavailable(type(error).__name__, _CHECK_SERVER) from None

    def _unavailable(self, cause: str, remedy: str) -> SpoolError:
        return SpoolError(f"Cannot use the spool in {self}: {cause}. {remedy}")


def _unless_missing(request: Callable[[], dict[str, Any]]) -> dict[str, Any] | None:
    """An object that a lifecycle rule has archived is missing too, or it would stop the queue for good."""
    try:
        return request()
    except ClientError as error:
        if error.response["Error"].get("Code") in {"NoSuchKey", "404", "InvalidObjectState"}:
            return None
        raise
