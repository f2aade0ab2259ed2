"""Builds the example as an app of someone else's: outside the checkout, on a release that it fetches by Git URL."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# The server has targets with these names too.
OWN_MODULES = ["Analytics", "Config", "HTTP", "Push", "Storage"]


@dataclass(frozen=True)
class Build:
    dependency: Path
    products: Path
    log: str

    @property
    def executable(self):
        return self.products / "timeline"


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    assert result.returncode == 0, result.stdout
    return result.stdout


def publish(repository):
    """Tags the working files, since the checkout may have no history, or changes that are not committed."""
    for name in ("Services", "Shared", "Tests"):
        shutil.copytree(ROOT / name, repository / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "Package.swift", repository)
    # The developer's own settings could ask for a signature, or run a hook.
    git = ["env", "GIT_CONFIG_GLOBAL=/dev/null", "git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "--message", "Release"], ["tag", "1.0.0"]):
        run(*git, *arguments, cwd=repository)


def copy_example(package, repository):
    example = ROOT / "docs/examples/timeline"
    shutil.copytree(example / "Sources", package / "Sources")
    manifest = (example / "Package.swift").read_text()
    by_path = '.package(name: "Belfry", path: "../../..")'
    assert by_path in manifest
    manifest = manifest.replace(by_path, f'.package(url: "{repository.as_uri()}", from: "1.0.0")')
    for name in OWN_MODULES:
        (package / name).mkdir()
        (package / name / "Own.swift").write_text(f"public let own{name} = 1\n")
        manifest += f'package.targets.append(.target(name: "{name}", path: "{name}"))\n'
        manifest += f'package.targets[0].dependencies.append("{name}")\n'
    uses = [f"import {name}\nlet uses{name} = own{name}\n" for name in OWN_MODULES]
    (package / "Sources/OwnModules.swift").write_text("".join(uses))
    (package / "Package.swift").write_text(manifest)


def build(folder):
    repository = folder / "Belfry"
    package = folder / "app"
    publish(repository)
    copy_example(package, repository)
    # SwiftPM would otherwise remember this tag's commit, and refuse the different one of a later run.
    options = ["--cache-path", folder / "cache", "--security-path", folder / "security"]
    options += ["-debug-info-format", "none", "--disable-index-store"]
    log = run("swift", "build", *options, cwd=package)
    return Build(package / ".build/checkouts/Belfry", package / ".build/debug", log)
