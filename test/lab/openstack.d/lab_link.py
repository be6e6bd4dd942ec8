"""Make a package and its entry points importable from a directory, without pip.

    lab_link.py PACKAGE DIRECTORY
"""

import sys
from pathlib import Path

import tomllib


def main() -> None:
    package, directory = map(Path, sys.argv[1:])
    project = tomllib.loads((package.parent / "pyproject.toml").read_text())["project"]
    (directory / package.name).symlink_to(package)
    info = directory / f"{package.name}-0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package.name}\nVersion: 0\n")
    with open(info / "entry_points.txt", "w") as file:
        for group, entries in project["entry-points"].items():
            print(f"[{group}]", file=file)
            for name, target in entries.items():
                print(f"{name} = {target}", file=file)


if __name__ == "__main__":
    main()
