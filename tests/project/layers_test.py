"""Includes run only down the layers."""

import os
import pathlib
import re
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
LAYERS = os.environ["TIDEMARK_LAYERS"].split()  # From the top down.
FOLDERS = {path.name for path in ROOT.iterdir() if path.is_dir()}


def forbidden_includes(text, allowed):
    """The includes in `text` that reach a folder of the project which is not allowed."""
    names = re.findall(r'^\s*#\s*include\s*["<]([^">]+/[^">]+)[">]', text, re.MULTILINE)
    return [name for name in names
            if ".." in name.split("/") or name.split("/")[0] in FOLDERS - set(allowed)]


class LayersTest(unittest.TestCase):

    def check(self, folder, allowed):
        files = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".c", ".cc", ".h")]
        self.assertTrue(files, f"{folder} has no code")
        for path in files:
            with self.subTest(file=str(path.relative_to(ROOT))):
                self.assertEqual(forbidden_includes(path.read_text(), allowed), [])

    def test_an_upward_include_is_noticed(self):
        text = '#include "base/a.h"\n#include "engine/b.h"\n#include "../c.h"\n#include <iterator>\n'
        self.assertEqual(forbidden_includes(text, ["base"]), ["engine/b.h", "../c.h"])

    def test_a_layer_includes_only_those_below(self):
        for place, layer in enumerate(LAYERS):
            self.check(layer, LAYERS[place:])

    def test_public_headers_include_no_private_one(self):
        self.check("include", [])

    def test_the_c_api_stands_on_the_public_api(self):
        self.check("capi", ["capi", "base"])

    def test_examples_use_the_public_api_alone(self):
        self.check("examples", ["examples", "tools"])  # The window job reads files as `load` does.
        self.check("examples/recipes", ["examples"])
