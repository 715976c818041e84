"""Includes run only down the layers."""

import os
import pathlib
import posixpath
import re
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
LAYERS = os.environ["TIDEMARK_LAYERS"].split()  # From the top down.
FOLDERS = {path.name for path in ROOT.iterdir() if path.is_dir()}


def code_in(folder):
    return [path for path in (ROOT / folder).rglob("*") if path.suffix in (".c", ".cc", ".h")]


def room_of(name, rooms):
    """The innermost of `rooms` that holds the file, if any does."""
    return max((room for room in rooms if name.startswith(room + "/")), key=len, default=None)


def forbidden_includes(text, allowed):
    """The includes in `text` that reach a folder of the project which is not allowed."""
    names = re.findall(r'^\s*#\s*include\s*["<]([^">]+/[^">]+)[">]', text, re.MULTILINE)
    return [
        name
        for name in names
        if name != posixpath.normpath("/" + name)[1:]
        or (name.split("/")[0] in FOLDERS and room_of(name, LAYERS + allowed) not in allowed)
    ]


class LayersTest(unittest.TestCase):
    def check(self, files, allowed):
        self.assertTrue(files, f"no code for {allowed}")
        for path in files:
            with self.subTest(file=str(path.relative_to(ROOT))):
                self.assertEqual(forbidden_includes(path.read_text(), allowed), [])

    def test_an_upward_include_is_noticed(self):
        names = ["base/a.h", "engine/state/b.h", "engine/write/c.h", "engine/d.h", "../e.h"]
        text = "".join(f'#include "{name}"\n' for name in names) + "#include <iterator>\n"
        self.assertEqual(forbidden_includes(text, ["engine/state", "base"]), names[2:])

    def test_a_layer_includes_only_those_below(self):
        rooms = {layer: [] for layer in LAYERS}
        for folder in {layer.split("/")[0] for layer in LAYERS}:
            for path in code_in(folder):
                rooms[room_of(str(path.relative_to(ROOT)), LAYERS)].append(path)
        for place, layer in enumerate(LAYERS):
            self.check(rooms[layer], LAYERS[place:])

    def test_public_headers_include_no_private_one(self):
        self.check(code_in("include"), [])

    def test_the_c_api_stands_on_the_public_api(self):
        self.check(code_in("bindings/c"), ["bindings/c", "base"])

    def test_examples_use_the_public_api_alone(self):
        # The window job reads files as `load` does.
        self.check(code_in("examples"), ["examples", "tools"])
        self.check(code_in("examples/recipes"), ["examples"])
