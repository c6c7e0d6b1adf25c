"""Lay out text that others print: break a long term into lines, and mark up a program's code."""

import keyword
import re
from collections.abc import Callable
from html import escape
from itertools import pairwise
from xml.etree.ElementTree import Element, fromstring

from markupsafe import Markup

FITS = 36  # characters: a piece this short is never broken
STRUT = '<mspace height=".8em" depth=".3em"/>'  # makes every line equally high

_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_TOKEN = re.compile(rf"\brow\[(?P<column>{_STRING})\]|(?P<text>{_STRING})|(?P<comment>#.*)|(?P<word>\w+)|.")


def break_term(mathml: str) -> tuple[str, Markup]:
    """A term's sign, and the rest as nested spans of short <math> pieces, since browsers do not break MathML.

    A line breaks at the loosest operator first, and what is inside a bracket stays to the right of it.
    """
    root = fromstring(mathml)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    for radical in list(root.iter("msqrt")):  # its sign takes a mathematical font, which a reader may lack
        radical.tag = "mrow"
        radical[:] = [_element("mtext", "√("), *radical[0], _element("mtext", ")")]
    nodes = list(root)
    sign = nodes.pop(0).text if _is(nodes[0], "+−") else ""
    return sign or "", Markup(_broken(nodes, []))


def highlight(code: str) -> Markup:
    """One line of Python with its keywords bold, its names whole, and the `row[…]` round a name faint."""

    def mark(token: re.Match[str]) -> str:
        text = escape(token[0])
        if name := token["column"]:
            opening, inside, closing = escape(f"row[{name[0]}"), escape(name[1:-1]), escape(f"{name[-1]}]")
            return f"<span><i>{opening}</i>{inside}<i>{closing}</i></span>"
        tag = {"text": "span", "comment": "i"}.get(token.lastgroup or "", "b" * keyword.iskeyword(token[0]))
        return f"<{tag}>{text}</{tag}>" if tag else text

    return Markup(_TOKEN.sub(mark, code))


def _broken(nodes: list[Element], closing: list[Element]) -> str:
    """`closing` holds the brackets that end with these nodes, which must not start a line."""
    if sum(len(text) for node in nodes for text in node.itertext()) <= FITS:
        return _piece([*nodes, *closing])
    for kind, cut in (
        ("parts", lambda place: _is(nodes[place - 1], ",")),
        ("parts", lambda place: _is(nodes[place], "+−") and nodes[place].get("form") == "infix"),
        ("parts factors", lambda place: _is(nodes[place], "·")),
    ):
        *parts, last = _split(nodes, cut)
        if parts:
            pieces = "".join(_broken(part, []) for part in parts) + _broken(last, closing)
            return f'<span class="{kind}">{pieces}</span>'
    for place, node in enumerate(nodes):
        if opened := _opened(node):
            before, inside, after = opened
            head, body = (
                _piece([*nodes[:place], *before]),
                _broken(inside, [*after, *nodes[place + 1 :], *closing]),
            )
            return f'<span class="group">{head}{body}</span>'
    return _piece([*nodes, *closing])


def _split(nodes: list[Element], cut: Callable[[int], bool]) -> list[list[Element]]:
    edges = [0, *filter(cut, range(1, len(nodes))), len(nodes)]
    return [nodes[start:end] for start, end in pairwise(edges)]


def _opened(node: Element) -> tuple[list[Element], list[Element], list[Element]] | None:
    """What comes before, inside and after a bracket or a bracket's power."""
    if node.tag == "mrow":
        return [node[0]], node[1:-1], [node[-1]]
    if node.tag == "msup" and (base := node[0][0]).tag == "mrow":
        raised = Element("msup")
        raised.extend([base[-1], node[1]])
        return [base[0]], base[1:-1], [raised]
    return None


def _piece(nodes: list[Element]) -> str:
    """Only a very long name leaves a piece too long for a line, and then the style sheet breaks the name."""
    start = '<math class="long">' if any(len(node.text or "") > FITS for node in nodes) else "<math>"
    return f"{start}{''.join(map(_written, nodes))}{STRUT}</math>"


def _written(node: Element) -> str:
    # An operator that now starts or ends a piece must keep the spacing that it had between two operands.
    attributes = {"form": "infix"} | node.attrib if _is(node, "·,") else node.attrib
    text = re.sub("(?<=.)\xa0(?=.)", " ", node.text or "")  # a name may break at its own spaces
    start = "".join([node.tag, *(f' {name}="{escape(value)}"' for name, value in attributes.items())])
    return f"<{start}>{escape(text)}{''.join(map(_written, node))}</{node.tag}>"


def _element(tag: str, text: str) -> Element:
    element = Element(tag)
    element.text = text
    return element


def _is(node: Element, operators: str) -> bool:
    return node.tag == "mo" and node.text in tuple(operators)
