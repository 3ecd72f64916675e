"""Fails if the rendered docs of `toolwright` lead into the core's, or if a link from the core to the loop is dead.

The core cannot name the loop's items, so it links to them by address, which rustdoc does not check.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT: Path = Path(__file__).resolve().parent.parent
TO_THE_LOOP: str = r"https://docs\.rs/toolwright/latest/toolwright/([\w./]+\.html)(?:#([\w.]+))?"


def problems_in(docs: Path) -> Iterator[str]:
    for file in (ROOT / "core" / "src").rglob("*.*"):
        for name, anchor in re.findall(TO_THE_LOOP, file.read_text()):
            page: Path = docs / name
            if not page.exists() or anchor and f'id="{anchor}"' not in page.read_text():
                yield f"{file} links to {name}#{anchor}, which does not exist"
    for page in docs.rglob("*.html"):
        for link in re.findall(r'href="[./]*(toolwright_core/[^"]*)"', page.read_text()):
            yield f"{page} links to {link}; re-export that item with #[doc(inline)]"


if __name__ == "__main__":
    problems: list[str] = list(problems_in(Path(sys.argv[1]) / "toolwright"))
    print("\n".join(problems) or "ok: the docs show one API")
    sys.exit(1 if problems else 0)
