"""Pictures, for the terminal, for files and for notebooks."""

import functools
import html
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from . import _native
from ._native import Error, Layout

View = Literal["tensor", "threads", "banks", "bits"]


class Picture:
    """str() gives it as text. A notebook shows the page on which elements can be pointed at."""

    def __init__(self, draw: Callable[[str], str]):
        self._draw = draw

    def svg(self) -> str:
        return self._draw("svg")

    def html(self) -> str:
        """One page, which needs no other file."""
        return self._draw("html")

    def save(self, path: str | os.PathLike[str]) -> None:
        """The name ends in .svg, .html or .txt."""
        path = Path(path)
        if path.suffix not in (".svg", ".html", ".txt"):
            raise Error(f"{path}: a picture's name ends in .svg, .html or .txt")
        path.write_text(self._draw(path.suffix[1:]), encoding="utf-8")

    def __repr__(self) -> str:
        return self._draw("text").rstrip("\n")

    def _repr_html_(self) -> str:
        # The frame keeps the page's script and styles apart from the notebook's.
        style = "width: 100%; height: 560px; border: 0; resize: vertical"
        page = html.escape(self.html())
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


def show(
    *layouts: Layout,
    views: Sequence[View] | View = (),
    bits: int = 16,
    arch: str | None = None,
    **titled: Layout,
) -> Picture:
    """Draws layouts side by side. Of two, the elements that they hold differently are marked.

    A keyword gives a layout its title. `bits` and `arch` say how memory is cut into banks.
    """
    panels = [(layout.encoding or repr(layout), layout) for layout in layouts]
    panels += titled.items()
    if not panels:
        raise Error("show() needs a layout")
    if bits not in (1, 2, 4, 8, 16, 32, 64, 128):
        raise Error(f"bits is {bits}, which is not a power of two up to 128")
    names = [views] if isinstance(views, str) else list(views)
    return Picture(functools.partial(_native.draw_layouts, panels, names, bits, arch))
