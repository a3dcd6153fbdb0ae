"""Turns the ```cpp blocks of Markdown pages into source files: snippets.py FOLDER PAGE...

A block with its own `int main` is a file by itself. The others share one file, in which each is the body of a
function, after the whole library, the usual standard headers and `using namespace roughly`.
"""

import re
import sys
from pathlib import Path

BLOCK = re.compile(r"^ *```cpp\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
INCLUDE = re.compile(r"^ *#include.*$", re.MULTILINE)
USUAL_HEADERS = """roughly/roughly.hpp algorithm array chrono cmath cstddef cstdint filesystem fstream iostream map
    memory memory_resource mutex optional ranges span sstream string string_view thread tuple unordered_map
    utility vector""".split()


def blocks_of(page):
    """Each block's code, under a #line that makes the compiler name the page."""
    text = page.read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        line = text.count("\n", 0, block.start(1)) + 1
        yield f'#line {line} "{page}"\n{block[1]}'


def main(folder, *pages):
    blocks = [block for page in pages for block in blocks_of(Path(page))]
    if not blocks:
        sys.exit("The pages have no C++ block.")
    includes = [f"#include <{header}>" for header in USUAL_HEADERS]
    functions = []
    for number, block in enumerate(blocks):
        if re.search(r"\bint main\b", block):
            Path(folder, f"program_{number}.cpp").write_text(block, encoding="utf-8")
        else:
            includes += INCLUDE.findall(block)
            functions.append(f"void block_{number}() {{\n{INCLUDE.sub('', block)}}}")
    source = "\n".join([*includes, "using namespace roughly;", *functions, ""])
    Path(folder, "blocks.cpp").write_text(source, encoding="utf-8")
    print(f"Compiling {len(blocks)} C++ blocks of {len(pages)} pages.")


if __name__ == "__main__":
    main(*sys.argv[1:])
