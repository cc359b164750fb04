"""The installed conda packages that the bundled libraries come from."""

import dataclasses
import json
from pathlib import Path


@dataclasses.dataclass(frozen=True)
class Package:
    prefix: Path
    name: str
    version: str
    build: str
    terms: str
    files: tuple[str, ...]

    def licences(self) -> dict[str, Path]:
        """The texts of its licence, by their names."""
        kept = self.prefix / "licences" / f"{self.name}-{self.version}-{self.build}"
        found = {str(file.relative_to(kept)): file for file in kept.rglob("*") if file.is_file()}
        for file in self.files:
            if file.startswith("share/licenses/"):
                found[Path(file).name] = self.prefix / file
        if not found:
            raise LookupError(f"{self.name} has no licence; remove {self.prefix} and build again")
        return found


class Installation:
    """Several prefixes. The first that has a file gives it."""

    def __init__(self, prefixes: list[Path]) -> None:
        self.packages = []
        for prefix in prefixes:
            for path in sorted(prefix.glob("conda-meta/*.json")):
                record = json.loads(path.read_text())
                labels = (record[key] for key in ("name", "version", "build", "license"))
                name, version, build, terms = labels
                files = tuple(record["files"])
                self.packages.append(Package(prefix, name, version, build, terms, files))

    def named(self, name: str) -> Package:
        return next(package for package in self.packages if package.name == name)

    def library(self, soname: str) -> tuple[Package, Path]:
        for package in self.packages:
            for file in (f"lib/{soname}", f"lib/libibverbs/{soname}"):
                if file in package.files:
                    return package, package.prefix / file
        raise LookupError(f"no pinned package has {soname}")
