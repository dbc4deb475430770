#!/usr/bin/env python3
"""Holds the includes of src to docs/architecture.md: each points down a layer or within its own,
and no files include each other in a circle. A header and its source count as one file."""

import graphlib
import re
import sys
from pathlib import Path

LAYERS = "base aws io csv ids store rewrite run report commands api cli manual".split()
# Only the folder above these may look inside them.
PRIVATE = {"store/folder": "store", "store/table": "store"}


def faults(source: Path) -> list[str]:
    found = []
    needs: dict[str, set[str]] = {}
    for path in sorted(source.rglob("*.[ch]")):
        name = path.relative_to(source).with_suffix("").as_posix()
        layer = name.split("/")[0]
        for header in re.findall(r'^#include "(.+)\.h"', path.read_text(), re.MULTILINE):
            owner = PRIVATE.get(header.rpartition("/")[0], layer)
            if LAYERS.index(header.split("/")[0]) > LAYERS.index(layer) or owner != layer:
                found.append(f"{path}: may not include {header}.h")
            if header != name:
                needs.setdefault(name, set()).add(header)
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as circle:
        found.append(f"these include each other in a circle: {', '.join(circle.args[1])}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).resolve().parents[1] / "src")) or None)
