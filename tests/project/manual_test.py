"""The manual quotes code that is compiled, and its links lead somewhere."""

import os
import pathlib
import re
import unittest

# TIDEMARK_MANUAL names an installed copy.
ROOT = pathlib.Path(
    os.environ.get("TIDEMARK_MANUAL") or pathlib.Path(__file__).resolve().parents[2]
)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# A code block, and the file that a comment before it says it is from.
BLOCK = re.compile(r"^(?:<!-- from (\S+) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", text) if "://" not in link]


class ManualTest(unittest.TestCase):
    def test_the_readme_holds_the_whole_quickstart(self):
        blocks = [code for _, _, code in BLOCK.findall((ROOT / "README.md").read_text())]
        self.assertIn((ROOT / "examples/quickstart.cc").read_text(), blocks)

    def test_quotes_match_their_sources(self):
        for page in PAGES:
            for source, _, code in BLOCK.findall(page.read_text()):
                with self.subTest(page=page.name, source=source):
                    self.assertTrue(not source or code in (ROOT / source).read_text())

    def test_the_recipes_page_quotes_every_recipe_and_no_other_code(self):
        blocks = BLOCK.findall((ROOT / "docs/recipes.md").read_text())
        recipes = {
            str(path.relative_to(ROOT))
            for path in ROOT.glob("examples/recipes/*")
            if path.read_text().startswith("// Recipe:")
        }
        self.assertEqual({source for source, language, _ in blocks if language == "cpp"}, recipes)

    def test_links_lead_to_files_and_headings(self):
        for page in PAGES:
            for link in links(page):
                with self.subTest(page=page.name, link=link):
                    path, _, anchor = link.partition("#")
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))
