"""The displays' HTML and their shared look.

Invariant: a plain `str` is escaped wherever it goes, so only this module makes markup.

The markup needs no style sheet, script or network, and keeps to what Jupyter's sanitiser allows.
It has no theme: text takes the page's colour, and every fill is translucent or of middle lightness.
"""

from __future__ import annotations

from base64 import b64encode
from html import escape

Colour = tuple[int, int, int]

GREY: Colour = (128, 128, 128)
BLUE: Colour = (47, 128, 237)
ORANGE: Colour = (238, 104, 24)
GREEN: Colour = (22, 163, 84)
MAGENTA: Colour = (219, 39, 186)
VIOLET: Colour = (139, 92, 246)
TEAL: Colour = (8, 164, 178)
GOLD: Colour = (208, 160, 8)
RED: Colour = (229, 62, 72)

MONO = "font-family:Menlo,Consolas,monospace;font-size:12px"
MUTED = "opacity:0.68"
NOTE = f"font-size:12px;{MUTED}"
BOLD = "font-weight:600"
CLIPPED = "overflow:hidden;text-overflow:ellipsis;white-space:nowrap"


class Html(str):
    """Text that is markup already."""

    __slots__ = ()


def tint(colour: Colour, strength: float) -> str:
    return f"rgba({colour[0]},{colour[1]},{colour[2]},{strength:.2f})"


LINE = f"1px solid {tint(GREY, 0.35)}"


def div(style: str, *children: str, title: str = "") -> Html:
    return _element("div", children, style=style, title=title)


def span(style: str, *children: str, title: str = "") -> Html:
    return _element("span", children, style=style, title=title)


def row(gap: int, *children: str, style: str = "align-items:center") -> Html:
    """Children side by side. Empty ones are left out."""
    return div(f"display:flex;gap:{gap}px;{style}", *_spaced(children))


def grid(columns: str, *children: str, style: str = "") -> Html:
    return div(f"display:grid;grid-template-columns:{columns};{style}", *_spaced(children))


def card(heading: list[str], *body: str) -> Html:
    """The frame of every display: a heading line, and what stands below it."""
    top = row(10, *heading, style="align-items:baseline;flex-wrap:wrap;row-gap:2px")
    frame = (
        f"display:inline-block;box-sizing:border-box;max-width:100%;overflow-x:auto;border:{LINE};"
        "border-radius:8px;padding:10px 14px;margin:2px 0;text-align:left;white-space:normal;"
        "font-family:system-ui,sans-serif;font-size:13px;line-height:20px"
    )
    parts = [top, *(div("margin-top:8px", part) for part in body if part)]
    # The last two classes keep MathJax from reading `$` in a name.
    classes = {"class": "sporeling mathjax_ignore tex2jax_ignore"}
    return _element("div", tuple(parts), style=frame, **classes)


def badge(colour: Colour, *children: str) -> Html:
    shape = "border-radius:4px;padding:1px 6px;font-size:12px;white-space:nowrap"
    return span(f"{shape};background-color:{tint(colour, 0.2)}", *children)


def swatch(colour: Colour) -> Html:
    shape = "display:inline-block;width:8px;height:8px;border-radius:2px;margin-right:5px"
    return span(f"{shape};background-color:{tint(colour, 1)}")


def bar(colour: Colour, share: float, width: int) -> Html:
    """A track of `width` pixels, filled to `share`. Anything above zero shows."""
    filled = max(2, round(share * width)) if share else 0
    shape = "height:6px;border-radius:3px;background-color:"
    inner = div(f"width:{filled}px;{shape}{tint(colour, 1)}")
    return div(f"width:{width}px;{shape}{tint(GREY, 0.16)}", inner)


def image(kind: str, data: bytes, size: tuple[int, int], alt: str, style: str = "") -> Html:
    source = f"data:image/{kind};base64,{b64encode(data).decode()}"
    style = f"display:block;margin:0;max-width:100%;width:{size[0]}px;height:{size[1]}px;{style}"
    return Html(f"<img{_attributes({'src': source, 'alt': alt, 'style': style})}>")


def drawing(shapes: list[str], size: tuple[int, int], alt: str) -> Html:
    """SVG `shapes`, which hold no user's text, as an image: sanitisers drop inline SVG."""
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {size[0]} {size[1]}" '
        'preserveAspectRatio="none" fill="none">'
    )
    return image("svg+xml", "".join([opening, *shapes, "</svg>"]).encode(), size, alt)


def _spaced(children: tuple[str, ...]) -> list[str]:
    """Spaces keep the words apart where a viewer drops every style."""
    return [part for child in children if child for part in (child, " ")]


def _element(tag: str, children: tuple[str, ...], **attributes: str) -> Html:
    inside = "".join(child if isinstance(child, Html) else escape(child) for child in children)
    return Html(f"<{tag}{_attributes(attributes)}>{inside}</{tag}>")


def _attributes(attributes: dict[str, str]) -> str:
    return "".join(f' {name}="{escape(value)}"' for name, value in attributes.items() if value)
