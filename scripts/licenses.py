"""Prints THIRD_PARTY_LICENSES: the terms of each crate that is compiled into the extension."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path


def cargo(arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments.split(), "--locked", "--quiet"], text=True)


def terms(package: dict[str, str]) -> str:
    """Where a crate offers a choice, this is the MIT licence."""
    folder = Path(package["manifest_path"]).parent
    files = sorted(path for path in folder.iterdir() if path.name.lower().startswith("licen"))
    is_choice = "MIT" in package["license"] and " AND " not in package["license"]
    files = [path for path in files if is_choice and "mit" in path.name.lower()] or files
    if not files:
        raise SystemExit(f"{package['name']} ships no licence file.")
    return "\n\n".join(path.read_text("utf-8").strip() for path in files)


SYSTEMS = "x86_64-unknown-linux-gnu", "aarch64-apple-darwin", "x86_64-pc-windows-msvc"
targets = " ".join(f"--target {system}" for system in SYSTEMS)
tree = cargo(f"tree -p stumpwise-py --edges normal,no-proc-macro --prefix none {targets}")
linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
crates_by_terms = defaultdict(set)
for package in json.loads(cargo("metadata --format-version 1"))["packages"]:
    if package["source"] and (package["name"], f"v{package['version']}") in linked:
        crates_by_terms[terms(package)].add(package["name"])

print("The compiled extension of stumpwise contains these Rust crates, under these terms.")
for names, text in sorted((sorted(names), text) for text, names in crates_by_terms.items()):
    print(f"\n{'=' * 80}\n{', '.join(names)}\n{'=' * 80}\n\n{text}")
