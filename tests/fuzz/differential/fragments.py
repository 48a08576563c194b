"""Program text as a tree, so that the shrinker can cut it along its joints."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Union

Fragment = Union[str, "Node"]
Json = Any

RULE_SEPARATOR = "\n"


@dataclass(frozen=True)
class Node:
    parts: tuple[Fragment, ...]
    separator: str | None = None  # With one, this is a list, and any part may be dropped.
    is_term: bool = False  # Any other term may take its place.

    def __str__(self) -> str:
        return (self.separator or "").join(map(str, self.parts))


def fill(template: str, *arguments: Fragment, is_term: bool = False) -> Node:
    """The template with an argument in place of each @."""
    first, *rest = template.split("@")
    pairs = zip(arguments, rest, strict=True)
    return Node((first, *(part for pair in pairs for part in pair)), is_term=is_term)


def term(template: str, *arguments: Fragment) -> Node:
    return fill(template, *arguments, is_term=True)


def listed(separator: str, parts: Iterable[Fragment]) -> Node:
    return Node(tuple(parts), separator)


def inner_terms(node: Node) -> Iterator[Node]:
    for part in node.parts:
        if isinstance(part, Node):
            yield from [part] if part.is_term else inner_terms(part)


def simpler_nodes(node: Node) -> Iterator[Node]:
    """Each differs from the node in one place, and the biggest cuts come first."""
    if node.separator is not None:
        for index in reversed(range(len(node.parts))):
            yield replace(node, parts=node.parts[:index] + node.parts[index + 1:])
    if node.is_term:
        yield from (term(text) for text in ("1", '"a"', "[]", "input") if len(text) < len(str(node)))
        yield from inner_terms(node)
    for index, part in enumerate(node.parts):
        if isinstance(part, Node):
            for simpler in simpler_nodes(part):
                yield replace(node, parts=(*node.parts[:index], simpler, *node.parts[index + 1:]))


def with_rules_rotated(node: Node, steps: int) -> Node:
    if node.separator == RULE_SEPARATOR:
        return replace(node, parts=node.parts[steps:] + node.parts[:steps])
    parts = (part if isinstance(part, str) else with_rules_rotated(part, steps) for part in node.parts)
    return replace(node, parts=tuple(parts))


def simpler_documents(document: Json) -> Iterator[Json]:
    if isinstance(document, dict):
        yield from ({key: value for key, value in document.items() if key != gone} for gone in document)
        for key, value in document.items():
            yield from ({**document, key: simpler} for simpler in simpler_documents(value))
    elif isinstance(document, list):
        yield from (document[:index] + document[index + 1:] for index in range(len(document)))
        for index, item in enumerate(document):
            yield from ([*document[:index], simpler, *document[index + 1:]] for simpler in simpler_documents(item))


@dataclass(frozen=True)
class Program:
    v1: bool
    modules: Node  # A list. Each module depends only on those before it.
    entry: tuple[str, ...]
    data: Json
    inputs: list[Json]

    def texts(self) -> list[str]:
        return [str(module) for module in self.modules.parts]

    def simpler(self) -> Iterator["Program"]:
        yield from (replace(self, inputs=[document]) for document in self.inputs if len(self.inputs) > 1)
        yield from (replace(self, modules=modules) for modules in simpler_nodes(self.modules))
        yield from (replace(self, data=data) for data in simpler_documents(self.data))
        yield from (replace(self, inputs=[document]) for document in simpler_documents(self.inputs[0]))
