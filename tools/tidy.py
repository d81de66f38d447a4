"""Runs clang-tidy on every unit that is compiled, except those that have passed before with the same inputs."""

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
    places = (folder / name for name in names for folder in (ROOT / "src", ROOT, path.parent, BUILD / "generated"))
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


def toolchain_flags(environment: Path) -> list[str]:
    """Clang does not know where this GCC keeps its headers."""
    target = next(environment.glob("*-conda-linux-gnu"))
    places = [f"--gcc-toolchain={environment}", f"--sysroot={target}/sysroot", f"-isystem{environment}/include"]
    return ["-std=gnu++20", "-DFMT_SHARED", f"--target={target.name}", *places]


def check(entry: dict[str, str], flags: list[str], stamp: Path) -> str:
    """What clang-tidy objects to."""
    words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
    own = [flag for flag in words if flag.startswith(("-I", "-D", "-isystem"))]
    # Following every path through the standard library takes five times as long.
    analyzer = ["-Xclang", "-analyzer-config", "-Xclang", "c++-stdlib-inlining=false,max-nodes=10000"]
    command = ["clang-tidy", "--quiet", entry["file"], "--", *flags, *own, *analyzer]
    result = subprocess.run(command, capture_output=True, text=True)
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
    entries.sort(key=lambda entry: -sum(path.stat().st_size for path in inputs_of(Path(entry["file"]))))
    stamps = [options.cache / fingerprint(Path(entry["file"]), entry["command"]) for entry in entries]
    changed = [(entry, stamp) for entry, stamp in zip(entries, stamps, strict=True) if not stamp.exists()]
    failed = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        flags = toolchain_flags(options.environment)
        for findings in pool.map(lambda job: check(job[0], flags, job[1]), changed):
            print(findings, end="", flush=True)
            failed += bool(findings)
    print(f"clang-tidy: {len(entries)} units, {len(entries) - len(changed)} unchanged, {failed} with findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
