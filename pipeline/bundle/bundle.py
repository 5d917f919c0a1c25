"""Opens a bundle and checks it against its manifest."""

import hashlib
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from pydantic import TypeAdapter, ValidationError

from pipeline.bundle.manifest import RANGES_FILE, Manifest
from pipeline.core.errors import BundleError
from pipeline.core.graphs import BUNDLE_GRAPHS, ChannelRanges, Graph

STARTER = Path(__file__).parent.parent / "starter"
MANIFEST = "manifest.json"
RANGES = TypeAdapter(dict[Graph, dict[str, ChannelRanges]])


def graph_file(graph: Graph) -> str:
    return f"{graph}.onnx"


@dataclass(frozen=True)
class Bundle:
    """A manifest and its files.

    Held in memory, so replacing the files under a running worker cannot mix two models.
    """

    manifest: Manifest
    files: dict[str, bytes] = field(repr=False)

    @property
    def id(self) -> str:
        """An id that changes with anything that can change a finding, but not with the validation figures."""
        manifest = self.manifest
        behaviour = manifest.model_dump_json(include={"status", "labels", "find", "grade"})
        graphs = "".join(manifest.files[graph_file(graph)] for graph in BUNDLE_GRAPHS)
        ranges = manifest.files.get(RANGES_FILE, "")
        return f"{manifest.name}-{sha256((behaviour + graphs + ranges).encode())[:12]}"

    @property
    def ranges(self) -> dict[Graph, dict[str, ChannelRanges]]:
        """The ranges of each graph's activations, by tensor. A graph without any runs in FP32."""
        try:
            return RANGES.validate_json(self.files.get(RANGES_FILE, b"{}"))
        except ValidationError as error:
            raise BundleError(f"This release cannot read {RANGES_FILE} of bundle {self.id}.") from error

    def graph(self, graph: Graph) -> bytes:
        return self.files[graph_file(graph)]

    @property
    def graphs(self) -> dict[Graph, bytes]:
        return {graph: self.graph(graph) for graph in BUNDLE_GRAPHS}


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def load_bundle(path: Path | None = None) -> Bundle:
    """Read a bundle's folder or zip archive; with no path, the starter bundle."""
    path = path or STARTER
    try:
        root = path if path.is_dir() else _archive_root(path)
        manifest = Manifest.model_validate_json((root / MANIFEST).read_bytes())
        files = {name: (root / name).read_bytes() for name in manifest.files}
    except (OSError, zipfile.BadZipFile, zlib.error) as error:
        raise BundleError(f"{path} is not a readable bundle: {error}") from error
    except ValidationError as error:
        problem = min(error.errors(), key=lambda problem: problem["loc"] != ("format_version",))
        where = ".".join(map(str, problem["loc"])) or MANIFEST
        raise BundleError(
            f"This release cannot read the manifest of {path}. {where}: {problem['msg']}"
        ) from error
    for name in [*map(graph_file, BUNDLE_GRAPHS), *files]:
        if name not in files or sha256(files[name]) != manifest.files[name]:
            raise BundleError(f"{name} in {path} does not match the manifest. Copy the bundle again.")
    return Bundle(manifest, files)


def _archive_root(path: Path) -> zipfile.Path:
    """Find the manifest's folder in a zip: people zip a bundle's folder as often as its contents."""
    archive = zipfile.ZipFile(path)
    manifests = (name for name in archive.namelist() if PurePosixPath(name).name == MANIFEST)
    return zipfile.Path(archive, min(manifests, key=len, default="").removesuffix(MANIFEST))


def assemble_bundle(manifest: Manifest, files: dict[str, bytes]) -> Bundle:
    """Build a bundle, with the hashes of the files in its manifest."""
    hashes = {name: sha256(content) for name, content in sorted(files.items())}
    return Bundle(manifest.model_copy(update={"files": hashes}), files)


def save_bundle(bundle: Bundle, folder: Path) -> None:
    """Write a bundle to a folder. The manifest is written last, so a folder that has one is complete."""
    manifest = bundle.manifest.model_dump_json(indent=2) + "\n"
    for name, content in {**bundle.files, MANIFEST: manifest.encode()}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
