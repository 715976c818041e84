#!/usr/bin/env python3
"""Checks format and runs clang-tidy, on the whole tree or on the files and folders given.

Most of clang-tidy's time goes into the headers of the standard library, Abseil and GoogleTest, so
the sources that share a folder and a target are read as one unit, and a plugin keeps the checks to
our own code. A unit that passed is not read again until its flags, the checks or a project file
that it includes have changed.
"""

import argparse
import concurrent.futures
import dataclasses
import functools
import hashlib
import json
import os
import pathlib
import re
import shlex
import shutil
import subprocess
import sys
import time

ROOT = pathlib.Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "lint"
PASSED = ROOT / ".cache" / "lint"
CLANG_FORMAT = "clang-format-19"
CLANG_TIDY = "clang-tidy-19"
CLANG = "clang++-19"
PLUGIN_SOURCE = ROOT / "scripts" / "own_code_only.cc"
PLUGIN = BUILD / "own_code_only.so"
SUFFIXES = (".c", ".cc", ".h")
INCLUDE = re.compile(rb'^#include ["<]([^">]+)[">]', re.MULTILINE)


@dataclasses.dataclass
class Unit:
    name: str
    flags: list
    files: list


def find_code(paths):
    listing = subprocess.run(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths],
        check=True,
        capture_output=True,
        text=True,
    ).stdout
    files = {
        pathlib.Path(name).resolve() for name in listing.split("\0") if name.endswith(SUFFIXES)
    }
    return sorted(file for file in files if file.exists())


@functools.cache
def includes_of(file):
    names = (name.decode() for name in INCLUDE.findall(file.read_bytes()))
    candidates = (
        folder / name for name in names for folder in (ROOT, ROOT / "include", file.parent)
    )
    return [candidate for candidate in candidates if candidate.is_file()]


def with_includes(files):
    seen, todo = set(), list(files)
    while todo:
        file = todo.pop()
        if file not in seen:
            seen.add(file)
            todo += includes_of(file)
    return seen


def plugin_flags():
    llvm = pathlib.Path(shutil.which(CLANG_TIDY)).resolve().parents[1]
    return ["-std=c++20", "-isystem", str(llvm / "include")]


def build_plugin():
    if not PLUGIN.exists() or PLUGIN.stat().st_mtime < PLUGIN_SOURCE.stat().st_mtime:
        subprocess.run(
            [CLANG, *plugin_flags(), "-shared", "-fPIC", PLUGIN_SOURCE, "-o", PLUGIN], check=True
        )


def all_units():
    units = {"plugin": Unit("the lint plugin", plugin_flags(), [PLUGIN_SOURCE])}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        file = pathlib.Path(entry["file"]).resolve()
        if BUILD.parent in file.parents:  # Generated, or a library's own.
            continue
        words = shlex.split(entry["command"])
        flags, output = words[1 : words.index("-o")], words[words.index("-o") + 1]
        target = re.search(r"CMakeFiles/(.+?)\.dir/", output).group(1)
        name = f"{file.parent.relative_to(ROOT)}/*{file.suffix} of {target}"
        unit = units.setdefault(name, Unit(name, flags, []))
        unit.flags += [flag for flag in flags if flag.startswith("-D") and flag not in unit.flags]
        unit.files.append(file)
    return list(units.values())


def units_for(files):
    """Units that read all of `files`, and those files that the build does not know."""
    everything = all_units()
    units = [
        Unit(unit.name, unit.flags, [file for file in unit.files if file in files])
        for unit in everything
    ]
    units = [unit for unit in units if unit.files]
    missing = set(files) - with_includes(file for unit in units for file in unit.files)
    # A header is read through a source that includes it.
    for unit in everything:
        for file in unit.files:
            if missing & with_includes([file]):
                missing -= with_includes([file])
                units.append(Unit(str(file.relative_to(ROOT)), unit.flags, [file]))
    return units, sorted(missing)


@functools.cache
def tidy_version():
    return subprocess.run([CLANG_TIDY, "--version"], check=True, capture_output=True).stdout


def fingerprint(unit):
    digest = hashlib.sha256(tidy_version() + " ".join(unit.flags).replace(str(ROOT), "").encode())
    for file in [
        ROOT / ".clang-tidy",
        PLUGIN_SOURCE,
        *unit.files,
        *sorted(with_includes(unit.files)),
    ]:
        digest.update(bytes(file.relative_to(ROOT)) + hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def tidy(unit):
    """Whether the unit is clean, and what to print about it."""
    stamp = PASSED / fingerprint(unit)
    if stamp.exists():
        return True, f"{unit.name}: unchanged"
    source = BUILD / f"unit-{stamp.name}{unit.files[0].suffix}"
    source.write_text("".join(f'#include "{file}"\n' for file in unit.files))
    began = time.monotonic()
    result = subprocess.run(
        [
            CLANG_TIDY,
            "--quiet",
            f"--load={PLUGIN}",
            f"--config-file={ROOT / '.clang-tidy'}",
            source,
            "--",
            *unit.flags,
        ],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    source.unlink()
    if result.returncode != 0:
        return False, f"{unit.name}: FAILED\n{result.stdout}"
    stamp.touch()
    return True, f"{unit.name}: {time.monotonic() - began:.0f} s"


def main():
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("paths", nargs="*", default=[ROOT], metavar="PATH")
    parser.add_argument("--reformat", action="store_true", help="only rewrite the files' format")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()

    files = find_code(args.paths)
    if not files:
        parser.error("there is no C or C++ file in " + ", ".join(map(str, args.paths)))
    if args.reformat:
        return subprocess.call([CLANG_FORMAT, "-i", *files])
    failures = int(subprocess.call([CLANG_FORMAT, "--dry-run", "-Werror", *files]) != 0)

    units, unknown = units_for(files)
    for file in unknown:
        print(f"{file.relative_to(ROOT)}: FAILED: no target builds or includes it")
    failures += len(unknown)
    build_plugin()
    PASSED.mkdir(parents=True, exist_ok=True)
    units.sort(key=lambda unit: -sum(file.stat().st_size for file in unit.files))
    with concurrent.futures.ThreadPoolExecutor(args.jobs) as pool:
        for clean, report in pool.map(tidy, units):
            print(report, flush=True)
            failures += not clean
    print(f"lint: {len(files)} files, {'clean' if failures == 0 else 'NOT clean'}")
    return int(failures != 0)


if __name__ == "__main__":
    sys.exit(main())
