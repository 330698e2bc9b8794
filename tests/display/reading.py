"""Reads a display's HTML as a browser would: its elements, its words and its images."""

import base64
import struct
import zlib
from html.parser import HTMLParser

import numpy as np


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.words, self.titled, self._title = [], [], {}, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self._title = dict(attributes).get("title")

    def handle_data(self, data):
        if data.strip():
            self.words.append(data.strip())
            if self._title:
                self.titled[self._title], self._title = data, None

    @property
    def text(self):
        return " ".join(self.words)

    @property
    def images(self):
        sources = [attributes["src"] for tag, attributes in self.elements if tag == "img"]
        return [base64.b64decode(source.partition(",")[2]) for source in sources]


def page(subject):
    return Page(subject._repr_html_())


def text(subject):
    return subject._repr_mimebundle_()["text/plain"]


def pixels(png):
    """The red, green, blue and alpha of a paletted PNG whose rows use the filter Up."""
    chunks, at = {}, 8
    while at < len(png):
        (length,) = struct.unpack(">I", png[at : at + 4])
        chunks[png[at + 4 : at + 8]] = png[at + 8 : at + 8 + length]
        at += length + 12
    width, height = struct.unpack(">II", chunks[b"IHDR"][:8])
    rows = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), np.uint8).reshape(height, width + 1)
    assert (rows[:, 0] == 2).all()
    colours, alphas = (np.frombuffer(chunks[name], np.uint8) for name in (b"PLTE", b"tRNS"))
    palette = np.column_stack([colours.reshape(-1, 3), alphas]).astype(int)
    return palette[rows[:, 1:].cumsum(axis=0, dtype=np.uint8)]
