import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path if path else page).resolve(), anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_its_page_and_heading():
    broken = [
        f"{page.name} → {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.is_file() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_the_readme_lists_every_page():
    assert {page.resolve() for page in DOCS.glob("*.md")} <= {target for target, _ in links(README)}


def test_every_picture_is_shown():
    shown = {target for page in PAGES for target, _ in links(page)}
    assert {picture.resolve() for picture in (DOCS / "images").glob("[!.]*")} <= shown


def test_the_source_names_only_pages_that_exist():
    packages = ("protocol", "acquisition", "analysis", "app", "benchmarks")
    sources = (file for package in packages for file in (ROOT / package).rglob("*.py"))
    texts = (file.read_text("utf-8") for file in sources)
    named = {name for text in texts for name in re.findall(r"docs/([\w-]+\.md)", text)}
    assert named and named <= {page.name for page in PAGES}
