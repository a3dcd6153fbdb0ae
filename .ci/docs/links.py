"""Fails if a relative link in a Markdown page names a missing file or heading: links.py PAGE..."""

import re
import sys
from pathlib import Path

FENCED = re.compile(r"^ *```.*?^ *```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?![a-z]+:)([^)#\s]*)(?:#([^)\s]*))?\)")


def prose_of(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def faults_of(page):
    for path, anchor in LINK.findall(re.sub(r"`[^`\n]*`", "", prose_of(page))):
        target = page.parent / path if path else page
        if not target.exists():
            yield f"{page}: {path} does not exist"
        elif anchor and target.suffix == ".md" and anchor not in anchors_of(target):
            yield f"{page}: {target} has no heading #{anchor}"


if __name__ == "__main__":
    sys.exit("\n".join(fault for page in sys.argv[1:] for fault in faults_of(Path(page))) or None)
