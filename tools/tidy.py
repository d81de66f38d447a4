"""Runs clang-tidy on every source file, except those that have passed before with the same inputs."""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"


@functools.cache
def own_includes(path: Path) -> tuple[Path, ...]:
    names = re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
    places = (folder / name for name in names for folder in (ROOT / "src", path.parent, BUILD / "generated"))
    return tuple(place for place in places if place.exists())


def inputs_of(path: Path) -> set[Path]:
    found: set[Path] = set()
    waiting = [path]
    while waiting:
        if (current := waiting.pop()) not in found:
            found.add(current)
            waiting.extend(own_includes(current))
    return found


def fingerprint(path: Path, command: str) -> str:
    """The command names the tools' folder, and that name changes with every version in it."""
    digest = hashlib.sha256(command.replace(str(ROOT), "").encode())
    for file in sorted(inputs_of(path) | {ROOT / ".clang-tidy", Path(__file__).resolve()}):
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def check(entry: dict[str, str], environment: Path, cache: Path) -> str | None:
    """What clang-tidy objects to, or None if the file has passed before."""
    path = Path(entry["file"])
    stamp = cache / fingerprint(path, entry["command"])
    if stamp.exists():
        return None
    # Clang does not know all of GCC's warning options, nor where this GCC keeps its headers.
    flags = [flag for flag in shlex.split(entry["command"])[1:] if flag.startswith(("-I", "-D", "-std"))]
    target = next(environment.glob("*-conda-linux-gnu"))
    flags += [f"--target={target.name}", f"--gcc-toolchain={environment}", f"--sysroot={target}/sysroot"]
    flags += [f"-isystem{environment}/include"]
    result = subprocess.run(["clang-tidy", "--quiet", path, "--", *flags], capture_output=True, text=True)
    if result.returncode != 0:
        return result.stdout or result.stderr
    stamp.touch()
    return ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--environment", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    results = []
    with ThreadPoolExecutor(options.jobs) as pool:
        for result in pool.map(lambda entry: check(entry, options.environment, options.cache), entries):
            print(result or "", end="", flush=True)
            results.append(result)
    failed = sum(bool(result) for result in results)
    print(f"clang-tidy: {len(results)} files, {results.count(None)} unchanged, {failed} with findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
