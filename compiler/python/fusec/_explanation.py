"""What `explain` gives."""

import shutil
import subprocess
from typing import Self

__all__ = ["Explanation"]


class Explanation(str):
    """The text. `dot` is the graph for Graphviz, and a notebook shows `html`."""

    dot: str
    html: str

    def __new__(cls, text: str, dot: str = "", html: str = "") -> Self:
        self = super().__new__(cls, text)
        self.dot, self.html = dot, html
        return self

    def __repr__(self) -> str:
        return str(self)

    def svg(self) -> str | None:
        """The graph as a picture, or None if Graphviz's `dot` is missing or cannot draw it."""
        if not (program := shutil.which("dot")):
            return None
        drawn = subprocess.run(
            [program, "-Tsvg"], input=self.dot, capture_output=True, encoding="utf-8", check=False
        )
        start = drawn.stdout.find("<svg")
        return drawn.stdout[start:] if drawn.returncode == 0 and start >= 0 else None

    def _repr_html_(self) -> str:
        return (self.svg() or "") + self.html
