"""Matplotlib's SVG, cut down for a page that embeds dozens of figures."""

import re
from xml.etree import ElementTree

_NAMESPACE = "http://www.w3.org/2000/svg"
# Text is laid out for DejaVu Sans. Where a system lacks it, Verdana has nearly the same widths.
_FONTS = "text{font-family:'DejaVu Sans',Verdana,sans-serif!important}"
_GEOMETRY = {"d", "x", "y", "transform"}


def compact(svg: bytes) -> bytes:
    """The same picture to a hundredth of a point, with each style stated once."""
    root = ElementTree.fromstring(svg)
    styles: dict[str, str] = {}
    _trim(root, styles)
    rules = "".join(f".{name}{{{style}}}" for style, name in styles.items())
    ElementTree.SubElement(root, "style").text = rules + _FONTS
    root.set("xmlns", _NAMESPACE)
    return ElementTree.tostring(root, encoding="utf-8")


def _unqualified(name: str) -> str:
    return name.rpartition("}")[2]


def _trim(element: ElementTree.Element, styles: dict[str, str]) -> None:
    element.tag, element.tail = _unqualified(element.tag), None
    if element.tag not in ("text", "style"):
        element.text = None
    attributes = {_unqualified(name): value for name, value in element.attrib.items()}
    for name in _GEOMETRY & attributes.keys():
        attributes[name] = " ".join(re.sub(r"(\.\d\d)\d+", r"\1", attributes[name]).split())
    if style := attributes.pop("style", None):
        attributes["class"] = styles.setdefault(style, f"s{len(styles)}")
    if element.tag == "g":
        attributes.pop("id", None)
    element.attrib = attributes
    children: list[ElementTree.Element] = []
    for child in element:
        _trim(child, styles)
        children += child if child.tag == "g" and not child.attrib else [child]
    element[:] = children
