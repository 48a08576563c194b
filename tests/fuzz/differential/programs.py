"""Generates rules, modules and whole programs. A rule mentions only earlier ones, so none is recursive."""

from dataclasses import replace
from random import Random

from bodies import Bodies
from fragments import RULE_SEPARATOR, Fragment, Node, Program, fill, listed, term
from shapes import (BOOLEAN, INPUT, INVENTORY, PARAMETERS, REVIEW, STRING, Shape, any_shape, document, object_of,
                    set_of)
from terms import Function, Scope

LINE = "\n\t"
DEFINITION_LIMIT = 12  # In a module: three rules, each with three definitions and a default.


class Rules(Bodies):
    rule_count = 0

    def block(self, body: Node) -> Node:
        return fill((" if" if self.v1 or self.keywords and self.chance(0.5) else "") + " {\n\t@\n}", body)

    def scope(self) -> Scope:
        return Scope(depth=self.random.choice([1, 1, 2, 2, 2, 3]))

    def value(self, scope: Scope, shape: Shape) -> Node:
        return self.term(Scope(scope.variables, iterates=self.chance(0.03), depth=1), shape)

    def member(self, scope: Scope, shape: Shape) -> Node:
        """Asked for one member, opa binds the output of a call in the head, and so misses a conflict in it."""
        item = self.value(scope, shape)
        return term("[@][0]", item) if self.calls_what_may_conflict(item) else item

    def repeats(self) -> range:
        return range(self.random.choice([1, 1, 1, 2, 2, 3]))

    def valued(self, head: Fragment, scope: Scope, shape: Shape | None, agreed: Node | None) -> Node:
        """One definition with its else branches. With no shape it is just true. `agreed` keeps conflicts rare."""
        def branch(first: bool) -> Node:
            inner = Scope(dict(scope.variables), depth=scope.depth)
            value = agreed if first and self.chance(0.85) else None
            if shape and not value and self.chance(0.5):
                value = self.value(inner, shape)
            body = self.body(inner, LINE, 3)
            if not shape:
                return self.block(body)
            return fill(self.random.choice([" = @@", " := @@"]), value or self.value(inner, shape), self.block(body))

        branches = [fill(" else@", branch(False)) for _ in range(self.random.choice([0] * 6 + [1, 2]))]
        if shape and self.chance(0.25 if branches else 0.05):
            branches.append(fill(" else = @", self.value(scope, shape)))
        takes_else = self.v1 or not str(head).startswith("group.")
        return fill("@@@", head, branch(True), listed("", branches * takes_else))

    def complete_rule(self, name: str) -> list[Node]:
        # In v0, `a.b { ... }` with no value adds "b" to the set a.
        shape = any_shape(self.random) if self.chance(0.7) or "." in name and not self.v1 else None
        if shape and self.chance(0.25):
            rules = [fill(f"{name} := @", self.term(self.scope().closed(), shape))]
        else:
            repeats = self.repeats()
            agreed = self.value(Scope(), shape) if shape and len(repeats) > 1 else None
            rules = [self.valued(name, self.scope(), shape, agreed) for _ in repeats]
            if self.chance(0.35):
                rules.append(fill(f"default {name} = @", self.constant(shape) if shape else "false"))
        self.documents[name] = shape or BOOLEAN
        return rules

    def set_rule(self, name: str) -> list[Node]:
        shape = any_shape(self.random)
        rules = []
        for _ in self.repeats():
            scope = self.scope()
            body = self.body(scope, LINE, 4)
            item = self.member(scope, shape)
            if self.v1 or "." in name or self.keywords and self.chance(0.3):
                rules.append(fill(f"{name} contains @@", item, self.block(body)))
            else:
                chained = [fill(" {\n\t@\n}", listed(LINE, [*body.parts, self.test(scope)]))] * self.chance(0.1)
                rules.append(fill(name + "[@] {\n\t@\n}@", item, body, listed("", chained)))
        self.documents[name] = set_of(shape)
        return rules

    def alike_bodies(self, scope: Scope, start: list[Node]) -> list[tuple[Scope, Node]]:
        """As a template's rules do, they begin the same, and ask much the same in different orders."""
        self.settle(scope)
        conditions = [self.condition(scope.closed()) for _ in range(3)]
        questions = [*conditions, *(self.negated(condition) for condition in conditions), self.test(scope.closed())]
        bodies = []
        for _ in range(self.random.randint(2, 4)):
            inner = Scope(dict(scope.variables), depth=scope.depth)
            asked = self.random.choices(questions, k=self.random.randint(0, 2))
            own = self.body(inner, LINE).parts if self.chance(0.5) or not start + asked else ()
            bodies.append((inner, listed(LINE, [*start, *asked, *own])))
        return bodies

    def alike_set_rules(self, name: str) -> list[Node]:
        shape, scope = any_shape(self.random), self.scope()
        start = [self.some(scope)]
        if self.chance(0.3):
            self.settle(scope)
            start.append(self.some(scope))
        rules = [fill(f"{name} contains @@" if self.v1 else name + "[@]@", self.member(inner, shape),
                      self.block(body) if self.v1 else fill(" {\n\t@\n}", body))
                 for inner, body in self.alike_bodies(scope, start)]
        self.documents[name] = set_of(shape)
        return rules

    def alike_functions(self, name: str) -> list[Node]:
        shape, scope = any_shape(self.random), self.scope()
        head = f"{name}({self.new_variable(scope, shape)})"
        rules = [fill("@@", head, self.block(body)) for _, body in self.alike_bodies(scope, [])]
        self.functions.append(Function(name, (shape,), BOOLEAN, False, False))
        return rules

    def object_rule(self, name: str) -> list[Node]:
        shape = any_shape(self.random)
        rules = []
        for _ in range(self.random.choice([1, 1, 1, 2])):
            key, value, body = self.keyed_body(self.scope(), shape, LINE)
            rules.append(fill(name + "[@] = @@", key, value, self.block(body)))
        self.documents[name] = object_of(shape)
        return rules

    def deep_rule(self, name: str) -> list[Node]:
        """Heads with two keys, or a key and a set, where any key may be a constant."""
        shape = any_shape(self.random, 0)
        is_set = self.keywords and self.chance(0.5)
        rules = []
        for position in self.repeats():
            scope = self.scope()
            key, value, body = self.keyed_body(scope, shape, LINE)
            keys = self.random.sample([key, self.value(scope, STRING)], 2) if position else [key, key]
            tail = fill(" contains @", value) if is_set else fill("[@] = @", keys[1], value)
            rules.append(fill(name + "[@]@@", keys[0], tail, self.block(body)))
        self.documents[name] = object_of(set_of(shape) if is_set else object_of(shape))
        return rules

    def parameter(self, scope: Scope, shape: Shape) -> Node:
        return self.pick((7, lambda: term(self.new_variable(scope, shape))), (1, lambda: self.pattern(scope, shape)),
                         (1.5 * (not shape.parts), lambda: self.constant(shape)), (0.5, lambda: term("_")))

    def function(self, name: str) -> list[Node]:
        parameters = tuple(any_shape(self.random) for _ in range(self.random.choice([1, 1, 2])))
        shape = any_shape(self.random) if self.chance(0.6) else None
        if self.functions and self.chance(0.2):
            parameters, shape = self.functions[-1].parameters, self.functions[-1].result
        repeats = self.repeats()
        agreed = self.value(Scope(), shape) if shape and len(repeats) > 1 else None
        rules = []
        for _ in repeats:
            scope = self.scope()
            head = fill(f"{name}(@)", listed(", ", [self.parameter(scope, parameter) for parameter in parameters]))
            self.settle(scope)
            if shape and self.chance(0.25):
                rules.append(fill("@ = @", head, agreed or self.value(scope, shape)))
            else:
                rules.append(self.valued(head, scope, shape, agreed))
        has_default = self.chance(0.15)
        if has_default:
            rules.append(fill(f"default {name}({', '.join('_' * len(parameters))}) = @",
                              self.constant(shape or BOOLEAN)))
        self.functions.append(Function(name, parameters, shape or BOOLEAN, has_default, bool(shape)))
        return rules

    def rule(self) -> list[Node]:
        self.rule_count += 1
        self.variable_count = 0
        name = f"rule{self.rule_count}"
        nested = f"group.{name}" if self.chance(0.15) else name
        return self.pick(
            (4, lambda: self.complete_rule(nested)),
            (5, lambda: self.set_rule(nested if self.keywords else name)),
            (2, lambda: self.alike_set_rules(name)),
            (1, lambda: self.alike_functions(f"f{self.rule_count}")),
            (1.5, lambda: self.object_rule(nested)),
            (1, lambda: self.deep_rule(nested)),
            (4, lambda: self.function(f"f{self.rule_count}")),
        )

    def module(self, package: str, imports: list[str], size: int) -> Node:
        if self.keywords and not self.v1:
            imports = ["future.keywords", *imports]
        rules = [definition for _ in range(size) for definition in self.rule()]
        if self.chance(0.3):
            self.random.shuffle(rules)
        return fill(f"package {package}\n@@\n", listed("", (f"import {path}\n" for path in imports)),
                    listed(RULE_SEPARATOR, rules))

    def export(self, prefix: str, base: dict[str, Shape]) -> None:
        """What has been defined so far gets the names by which another package knows it."""
        self.documents = {name if name in base else f"{prefix}.{name}": shape for name, shape in self.documents.items()}
        self.functions = [replace(function, name=f"{prefix}.{function.name}") for function in self.functions]


def generate(seed: int, in_order: bool = False) -> Program:
    random = Random(seed)
    rules = Rules(random)
    rules.in_order = in_order
    base = {"input": INPUT, "input.review": REVIEW, "input.parameters": PARAMETERS}
    data = {}
    if rules.chance(0.3):
        base["data.inventory"] = INVENTORY
        data["inventory"] = document(random, INVENTORY, 0.05)
    rules.documents = dict(base)

    modules: list[Node] = []
    imports: list[str] = []
    if rules.chance(0.2):
        modules.append(rules.module("lib.helpers", [], random.randint(1, 2)))
        prefix = random.choice(["data.lib.helpers", "helpers", "other"])
        imports += {"helpers": ["data.lib.helpers"], "other": ["data.lib.helpers as other"]}.get(prefix, [])
        rules.export(prefix, base)
    if rules.chance(0.1):
        imports.append("input.review")
        rules.documents["review"] = REVIEW
    known = set(rules.documents)
    modules.append(rules.module("p", imports, random.randint(1, 3)))
    if not rules.documents.keys() - known or rules.chance(0.5):
        modules[-1] = fill("@@\n", modules[-1], listed(RULE_SEPARATOR, rules.set_rule("violation")))

    # One rule alone leaves the most for the optimiser to drop, and the most of the input unread.
    last = list(rules.documents)[-1]
    entry = ("p", *last.split(".")) if rules.chance(0.35) else ("p",)
    inputs = [document(random, INPUT, straying) for straying in (0, 0.03, 0.12)]
    return Program(rules.v1, listed("", modules), entry, data, inputs)
