"""The README's findings are the front page's, which its assertions guard."""

from cbtlib._runtime.source import ROOT
from cbtlib.publishing.chapters import chapters, tags


def test_the_readme_states_the_front_pages_findings():
    front_page = next(chapter for chapter in chapters() if chapter.name == "index")
    findings = next(cell for cell in front_page.source().cells if "finding" in tags(cell))
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    section = readme.split("## What it finds")[1].split("[The verdicts]")[0]
    assert section.replace("](book/", "](").split() == findings.source.split()
