"""Fails if a folder of src/ includes a header from one that ARCHITECTURE.md does not let it use."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def read_table() -> dict[str, set[str]]:
    """The first and last columns of the table of folders."""
    rows = re.findall(r"^\| `src/([\w/]+)` \|.*\|(.*)\|$", (ROOT / "ARCHITECTURE.md").read_text(), re.MULTILINE)
    return {folder: set(re.findall(r"`([\w/]+)`", uses)) for folder, uses in rows}


def reachable(folder: str, table: dict[str, set[str]]) -> set[str]:
    return {folder}.union(*(reachable(used, table) for used in table[folder]))


def violations(table: dict[str, set[str]], source: Path) -> list[str]:
    found = []
    for path in sorted(source.rglob("*.*")):
        folder = path.parent.relative_to(source).as_posix()
        if folder not in table:
            found.append(f"{path}: add its folder to the table in ARCHITECTURE.md")
            continue
        allowed = reachable(folder, table)
        for number, line in enumerate(path.read_text().splitlines(), 1):
            include = re.match(r'#include "(.+)/[^/]+"', line)
            if include and include[1] not in allowed:
                found.append(f"{path}:{number}: src/{folder} may not use src/{include[1]}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(violations(read_table(), ROOT / "src")) or None)
