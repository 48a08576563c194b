"""Generates terms of a wanted shape."""

import itertools
import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from random import Random
from typing import TypeVar

from fragments import Fragment, Node, fill, listed, term
from shapes import (BOOLEAN, ITEM, KEYS, NUMBER, PAIR, STRING, Shape, any_collection, any_shape, array, document,
                    object_of, set_of)

Result = TypeVar("Result")
Signature = tuple[str, tuple[Shape, ...]]


@dataclass(frozen=True)
class Function:
    name: str
    parameters: tuple[Shape, ...]
    result: Shape
    has_default: bool
    may_conflict: bool


@dataclass(frozen=True)
class Scope:
    """What a term may mention. Copies made by replace() share the dictionaries."""

    variables: dict[str, Shape] = field(default_factory=dict)
    introduced: dict[str, Shape] = field(default_factory=dict)  # Bound by the expression being made.
    iterates: bool = True  # A reference may bind variables here.
    shuffled: bool = False  # The body's expressions will be written in any order.
    depth: int = 3
    level: int = 0  # How many bodies enclose this one.
    outside: int = -1  # How many variables belong to enclosing bodies.

    @property
    def at_start(self) -> bool:
        """True in a nested body that has bound nothing yet."""
        return len(self.variables) == self.outside

    def deeper(self) -> "Scope":
        return replace(self, depth=self.depth - 1)

    def closed(self) -> "Scope":
        return replace(self, iterates=False)

    def nested(self) -> "Scope":
        return Scope(dict(self.variables), depth=self.depth - 1, level=self.level + 1, outside=len(self.variables))


@cache
def reaches(shape: Shape, wanted: Shape) -> bool:
    return shape == wanted or any(reaches(part, wanted) for _, part in shape.parts)


def builtins_giving(shape: Shape, other: Shape, some: Shape) -> list[Signature]:
    """`other` is any shape, and `some` any collection."""
    strings = (STRING, STRING)
    found: list[Signature] = [('object.get(@, @, @)', (object_of(shape), STRING, shape))]
    if shape == NUMBER:
        found += [(f"(@ {operator} @)", (NUMBER, NUMBER)) for operator in "++-*/%"]
        found += [("count(@)", (some,))] * 4
        found += [("count(@)", (STRING,)), ("sum(@)", (array(NUMBER),)), ("max(@)", (set_of(NUMBER),)),
                  ("to_number(@)", (STRING,)), ("abs(@)", (NUMBER,)), ("indexof(@, @)", strings),
                  ('object.get(@, "size", @)', (ITEM, NUMBER)), ('object.get(input, ["review", "replicas"], 0)', ())]
    elif shape == STRING:
        found += [('sprintf("%v", [@])', (some,)), ('sprintf("<%v, %v>", [@, @])', (other, STRING))] * 2
        found += [('sprintf("%s %d", [@, @])', (other, NUMBER)), ('$"{@}-{@}"', (other, STRING)),
                  ("concat(@, @)", (STRING, array(STRING))), ('concat(",", @)', (set_of(STRING),)),
                  ("lower(@)", (STRING,)), ("trim_prefix(@, @)", strings), ("type_name(@)", (other,)),
                  ("json.marshal(@)", (other,)), ("substring(@, @, 1)", (STRING, NUMBER))]
    elif shape == BOOLEAN:
        found += [(f"(@ {operator} @)", (other, other)) for operator in ("==", "!=", "<", ">=")]
        found += [(f"{name}(@, @)", strings) for name in ("startswith", "endswith", "contains", "regex.match")]
        found += [(f"is_{kind}(@)", (other,)) for kind in ("string", "number", "array", "object")]
        found += [("strings.any_prefix_match(@, @)", (STRING, array(STRING)))]
    elif shape.kind == "array":
        found += [("array.concat(@, @)", (shape, shape)), ("array.slice(@, @, 2)", (shape, NUMBER)),
                  ("sort(@)", (set_of(shape.item),)), ("array.reverse(@)", (shape,))]
        found += [('split(@, "-")', (STRING,))] * (shape.item == STRING)
        found += [("numbers.range(0, count(@) % 3)", (some,))] * (shape.item == NUMBER)
    elif shape.kind == "set":
        found += [(f"(@ {operator} @)", (shape, shape)) for operator in "|&--"]
        found += [("union(@)", (set_of(shape),))] + [("object.keys(@)", (object_of(other),))] * (shape.item == STRING)
    elif shape.kind == "object":
        found += [("object.union(@, @)", (shape, shape)), ("object.remove(@, @)", (shape, array(STRING))),
                  ("object.filter(@, @)", (shape, set_of(STRING)))]
    return found


class Terms(ABC):
    def __init__(self, random: Random) -> None:
        self.random = random
        self.v1 = self.chance(0.25)
        self.keywords = self.v1 or self.chance(0.35)  # in, every, if and contains.
        self.variable_count = 0
        self.documents: dict[str, Shape] = {}  # The roots of references, besides variables.
        self.functions: list[Function] = []

    @abstractmethod
    def body(self, scope: Scope, separator: str = "; ", length: int = 2) -> Node:
        """Terms hold bodies, and bodies hold terms: see bodies.py."""

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, *choices: tuple[float, Callable[[], Result]]) -> Result:
        return self.random.choices([make for _, make in choices], [weight for weight, _ in choices])[0]()

    def new_variable(self, scope: Scope, shape: Shape) -> str:
        """Now and then a name that a neighbouring comprehension uses too.

        It is never one that the enclosing body binds later, from the comprehension's own result: opa is erratic there.
        """
        self.variable_count += 1
        first = 0 if self.chance(0.3) else self.variable_count
        names = (f"{shape.letters}{number}{'_' * scope.level}" for number in itertools.count(first))
        name = next(name for name in names if name not in scope.variables and name not in scope.introduced)
        scope.introduced[name] = shape
        return name

    def term(self, scope: Scope, shape: Shape) -> Node:
        inner = scope.deeper()
        variables = [name for name, known in scope.variables.items() if known == shape]
        roots = self.roots(scope.variables, shape) * 3 + self.roots(self.documents, shape)
        functions = [function for function in self.functions if function.result == shape]
        deep = scope.depth > 0
        return self.pick(
            (6 * bool(variables), lambda: term(self.random.choice(variables))),
            (7 * bool(roots), lambda: self.reference(inner, *self.random.choice(roots), shape)),
            (3, lambda: self.literal(inner, shape)),
            (2 * deep, lambda: self.builtin_call(inner, shape)),
            (5 * deep * bool(functions), lambda: self.call(inner, self.random.choice(functions))),
            (4 * deep * shape.is_collection, lambda: self.comprehension(scope, shape)),
            (0.5 * deep, lambda: self.indirect_reference(inner, shape)),
            (2 * deep * self.keywords * (shape == BOOLEAN), lambda: term("(@)", self.membership(inner))),
        )

    def roots(self, known: dict[str, Shape], wanted: Shape) -> list[tuple[Fragment, Shape]]:
        return [(name, shape) for name, shape in known.items() if reaches(shape, wanted)]

    def reference(self, scope: Scope, root: Fragment, shape: Shape, wanted: Shape) -> Node:
        steps = [root]
        if str(root).startswith("data.lib.") and scope.iterates and self.chance(0.3):
            steps = [fill("data.lib.helpers[@]", self.key(scope, object_of(shape)))]
        while shape != wanted:
            name, part = self.random.choice([(name, part) for name, part in shape.parts if reaches(part, wanted)])
            if shape.is_collection:
                steps.append(fill("[@]", self.key(scope, shape)))
            elif shape == PAIR:
                steps.append(f"[{name}]")
            elif self.chance(0.08):
                key = self.random.choice([f'"{name}"', f'["{name}"]'])
                fallback = term("{}") if part.parts else self.constant(part)
                steps = [term(f"object.get(@, {key}, @)", Node(tuple(steps), is_term=True), fallback)]
            elif root == "input" and self.chance(0.03):
                steps.append(self.random.choice([".missing", "[_]" if scope.iterates else "[0]"]))
            else:
                steps.append(f'["{name}"]' if self.chance(0.1) else f".{name}")
            shape = part
        return Node(tuple(steps), is_term=True)

    def indirect_reference(self, scope: Scope, shape: Shape) -> Node:
        """Into a comprehension or an array that is written out."""
        outer = self.random.choice([array, set_of, object_of])(shape)
        root = self.comprehension(scope, outer) if self.chance(0.6) else self.literal(scope, array(shape))
        return term("@[@]", root, "_" if scope.iterates else "input.parameters.limit")

    def key(self, scope: Scope, shape: Shape) -> Fragment:
        return self.pick(
            (5 * scope.iterates, lambda: term("_")),
            (4 * scope.iterates, lambda: term(self.new_variable(scope, shape.key))),
            (5 * scope.iterates * (shape.key in (ITEM, PAIR)), lambda: self.pattern(scope, shape.key)),
            (3 * (scope.depth >= 0), lambda: self.term(scope, shape.key)),
            (2, lambda: term("0") if shape.kind == "array" else self.literal(scope, shape.key)),
        )

    def pattern(self, scope: Scope, shape: Shape, constants: bool = True) -> Node:
        """Binds new variables. With `constants` it may also fail to match."""
        def part(inner: Shape) -> Node:
            return self.pick((3, lambda: term(self.new_variable(scope, inner))), (2, lambda: term("_")),
                             (1.5 * constants, lambda: self.constant(inner)))
        if shape in (ITEM, PAIR):
            return self.composite(shape, [part(inner) for _, inner in shape.parts])
        return term(self.new_variable(scope, shape))

    def composite(self, shape: Shape, parts: list[Node]) -> Node:
        if shape == PAIR:
            return term("[@, @]", *parts)
        return term("{@}", listed(", ", (fill(f'"{name}": @', part) for (name, _), part in zip(shape.parts, parts))))

    def constant(self, shape: Shape) -> Node:
        if shape.parts:
            return self.assemble(shape, self.constant)
        return term(json.dumps(document(self.random, shape, 0), ensure_ascii=False))

    def literal(self, scope: Scope, shape: Shape) -> Node:
        if scope.depth < 0 or not shape.parts or self.chance(0.3):
            return self.constant(shape)
        literal = self.assemble(shape, lambda inner: self.term(scope, inner))
        # Unless an operator has seen the set, opa visits equal items that came from different variables twice.
        return term("(@ | set())", literal) if shape.kind == "set" else literal

    def assemble(self, shape: Shape, make: Callable[[Shape], Node]) -> Node:
        if not shape.is_collection:
            return self.composite(shape, [make(inner) for _, inner in shape.parts])
        # The type checker knows the keys of an object that is written out, and refuses a lookup of any other.
        if shape.kind == "object":
            return term("{@}", listed(", ", (fill(f'"{key}": @', make(shape.item)) for key in KEYS)))
        items = listed(", ", (make(shape.item) for _ in range(self.random.choice([1, 2, 2, 3]))))
        return term("[@]" if shape.kind == "array" else "{@}", items)

    def builtin_call(self, scope: Scope, shape: Shape) -> Node:
        signatures = builtins_giving(shape, any_shape(self.random), any_collection(self.random))
        if shape == BOOLEAN and not self.v1:
            signatures += [("any(@)", (array(BOOLEAN),)), ("all(@)", (set_of(BOOLEAN),))] * 2
        template, operands = self.random.choice(signatures)
        if template.startswith("$"):
            template = template if self.v1 else 'sprintf("%v-%v", [@, @])'
            scope = scope.closed()
        return term(template, *(self.term(scope, operand) for operand in operands))

    def call(self, scope: Scope, function: Function) -> Node:
        return term(f"{function.name}(@)", listed(", ", (self.term(scope, shape) for shape in function.parameters)))

    def membership(self, scope: Scope) -> Node:
        shape = any_collection(self.random)
        return term("@ in @", self.term(scope, shape.item), self.term(scope, shape))

    def comprehension(self, outer: Scope, shape: Shape) -> Node:
        scope = outer.nested()
        if shape.kind != "object":
            body = self.body(scope)
            head = self.term(replace(scope, iterates=self.chance(0.1), depth=min(scope.depth, 1)), shape.item)
            return term("[@ | @]" if shape.kind == "array" else "{@ | @}", head, body)
        key, value, body = self.keyed_body(scope, shape.item, "; ")
        return term("{@: @ | @}", key, value, body)

    def keyed_body(self, scope: Scope, shape: Shape, separator: str) -> tuple[Node, Node, Node]:
        """A key, a value and their body. Most often a key has one value, and now and then they conflict."""
        if self.chance(0.15):
            body = self.body(scope, separator)
            return self.term(scope.closed(), STRING), self.term(scope.closed(), shape), body
        item = any_shape(self.random, 0)
        source = self.term(scope.closed(), object_of(item))
        holder, key, value = (self.new_variable(scope, part) for part in (object_of(item), STRING, item))
        self.settle(scope)
        head = self.term(scope.closed(), shape)
        first = [fill(f"{holder} := @", source), fill(f"{value} := {holder}[{key}]")]
        return term(key), head, listed(separator, [*first, *self.body(scope, separator, 1).parts])

    def settle(self, scope: Scope) -> None:
        """Ends an expression: what it bound can be used from here on."""
        scope.variables.update(scope.introduced)
        scope.introduced.clear()
