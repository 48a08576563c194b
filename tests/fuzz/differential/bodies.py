"""Generates expressions, and the bodies that they make up."""

import re
from dataclasses import replace

from fragments import Fragment, Node, fill, listed, term
from shapes import (BOOLEAN, INPUT, INVENTORY, ITEM, NUMBER, PAIR, PARAMETERS, REVIEW, STRING, Shape, any_collection,
                    any_shape, array)
from terms import Scope, Terms


class Bodies(Terms):
    in_order = False  # Makes the same program, but leaves every body as it was before shuffling.

    def body(self, scope: Scope, separator: str = "; ", length: int = 2) -> Node:
        """Adds what it binds to the scope. Some bodies declare nothing and are shuffled, for the compiler to order."""
        shuffled = self.chance(0.2)
        expressions = []
        for position in range(self.random.randint(1, length)):
            binds = self.chance(0.7 if position == 0 else 0.4)
            expression = self.binding(scope, not shuffled) if binds else self.test(replace(scope, shuffled=shuffled))
            # opa drops a body of just `true`, modifiers and all.
            if self.chance(0.05) and not str(expression).startswith("some ") and str(expression) != "true":
                modifiers = [self.modifier(scope.closed().deeper()) for _ in range(self.random.randint(1, 2))]
                # Given part of the base document, opa lets a second modifier change it for good.
                if str(modifiers[0]).startswith(" with data.inventory as"):
                    del modifiers[1:]
                # Looping over a package, opa visits a rule twice if a modifier replaces it.
                if "data.lib.helpers[" not in str(expression):
                    expression = fill("@@", expression, listed("", modifiers))
            expressions.append(expression)
            self.settle(scope)
        if shuffled:
            self.random.shuffle(list(expressions) if self.in_order else expressions)
        return listed(separator, expressions)

    def binding(self, scope: Scope, declares: bool) -> Node:
        return self.pick(
            (8, lambda: self.assignment(scope, declares)),
            (2, lambda: self.unification(scope)),
            (5 * declares * self.keywords, lambda: self.some_in(scope)),
            (1.5 * declares, lambda: self.some(scope)),
            (1, lambda: self.call_with_output(scope)),
            (0.3, lambda: self.walk(scope)),
            (0.6 * ("data.inventory" in self.documents), lambda: self.join(scope)),
        )

    def test(self, scope: Scope) -> Node:
        return self.pick(
            (7, lambda: self.condition(scope)),
            (5, lambda: self.negation(scope)),
            (2 * self.keywords * (scope.depth > 0), lambda: self.every(scope)),
        )

    def negation(self, outer: Scope) -> Node:
        """`_` under `not` is safe only in an inner call, which opa moves out of the negation."""
        scope = replace(outer, introduced=dict(outer.introduced), depth=outer.depth - 1)
        return self.negated(self.pick(
            (8, lambda: self.condition(outer.closed())),
            (0.15, lambda: self.condition(scope)),
            (1.5, lambda: term("lower(@) == @", self.term(scope, STRING), self.term(scope.closed(), STRING))),
            (bool(self.functions), lambda: term("is_string(@)", self.call(scope, self.random.choice(self.functions)))),
            (3 * bool(self.functions), lambda: self.call(scope.closed(), self.random.choice(self.functions))),
        ))

    def calls_what_may_conflict(self, node: Node) -> bool:
        return any(str(node).startswith(f"{known.name}(") for known in self.functions if known.may_conflict)

    def negated(self, asked: Node) -> Node:
        # Once `not f(x)` has a result, opa gets the negations in f's other solutions wrong, and so its conflicts.
        if self.calls_what_may_conflict(asked):
            return fill("not @ != false", asked)
        return fill("not @", "false" if str(asked) == "true" else asked)  # opa drops a body of just `not true`.

    def using(self, scope: Scope, declared: list[str], body: Node) -> Node:
        """opa refuses a variable that `some` or `every` declares and nothing uses."""
        words = re.findall("[a-z0-9_]+", str(body))
        uses = [fill(f"{name} != @", self.constant(scope.variables[name]))
                for name in declared if name not in words and self.chance(0.97)]
        return replace(body, parts=(*body.parts, *uses))

    def condition(self, scope: Scope) -> Node:
        shape = any_shape(self.random, int(self.chance(0.3)))
        operators = ["!=", "!=", "<=", ">"] + ["==", "==", "="] * (shape.kind != "array")
        return self.pick(
            (5, lambda: term(f"@ {self.random.choice(operators)} @", self.term(scope, shape), self.term(scope, shape))),
            (3, lambda: self.term(scope, BOOLEAN)),
            (3, lambda: self.term(scope, shape)),
            (1, lambda: term("count(@) > 0", self.term(scope, any_collection(self.random)))),
            (1.5 * self.keywords, lambda: self.membership(scope)),
        )

    def assignment(self, scope: Scope, declares: bool) -> Node:
        shape = any_shape(self.random)
        value = self.term(scope, shape)
        template = "@ := @" if declares and self.chance(0.8) else "@ = @"
        if shape in (ITEM, PAIR) and self.chance(0.3):
            return fill(template, self.pattern(scope, shape, constants=":=" not in template), value)
        sides: list[Fragment] = [self.new_variable(scope, shape), value]
        return fill(template, *(sides if ":=" in template else self.random.sample(sides, 2)))

    def unification(self, scope: Scope) -> Node:
        """Each side binds some of the other's variables."""
        shape = self.random.choice([ITEM, PAIR])
        columns = []
        for _, part in shape.parts:
            value = self.term(scope.deeper(), part)
            other = self.pattern(scope, part) if self.chance(0.85) else self.term(scope.closed().deeper(), part)
            columns.append(self.random.sample([value, other], 2))
        return fill("@ = @", *(self.composite(shape, list(side)) for side in zip(*columns)))

    def shadowing_variable(self, scope: Scope, shape: Shape) -> str:
        """Inside a comprehension, now and then the name of a variable outside it."""
        outer = [name for name, known in scope.variables.items() if known == shape and name not in scope.introduced]
        if outer and scope.at_start and self.chance(0.4):
            name = self.random.choice(outer)
            scope.introduced[name] = shape
            return name
        return self.new_variable(scope, shape)

    def some_in(self, scope: Scope) -> Node:
        shape = any_collection(self.random, 1)
        domain = self.term(scope.closed(), shape)
        item = self.pattern(scope, shape.item) if self.chance(0.3) else term(self.shadowing_variable(scope, shape.item))
        key = self.new_variable(scope, shape.key) + ", " if self.chance(0.4) else ""
        declared = list(scope.introduced)
        self.settle(scope)
        uses = self.using(scope, declared, listed("; ", [self.test(scope.deeper())] if self.chance(0.3) else []))
        return listed("; ", [fill(f"some {key}@ in @", item, domain), *uses.parts])

    def some(self, scope: Scope) -> Node:
        roots = {"input.review.items": array(ITEM), "input.parameters.names": array(STRING), **self.documents}
        root, shape = self.random.choice([(root, shape) for root, shape in roots.items() if shape.is_collection])
        key = self.shadowing_variable(scope, shape.key)
        return fill(f"some {key}; {self.shadowing_variable(scope, shape.item)} := {root}[{key}]")

    def call_with_output(self, scope: Scope) -> Node:
        choices = [("count", (any_collection(self.random),), NUMBER), ("plus", (NUMBER, NUMBER), NUMBER)]
        # When a result does not match the output, opa wrongly goes on to try the default.
        choices += [(known.name, known.parameters, known.result) for known in self.functions if not known.has_default]
        name, parameters, result = self.random.choice(choices)
        operands = [self.term(scope, shape) for shape in parameters]
        output = self.pattern(scope, result) if self.chance(0.8) else self.term(scope.closed(), result)
        # opa skips a definition whose value cannot match the output, and with it a conflict.
        if str(output) not in scope.introduced and any(name == known.name for known in self.functions):
            return fill(f"{name}(@) = @", listed(", ", operands), output)
        return fill(f"{name}(@)", listed(", ", [*operands, output]))

    def walk(self, scope: Scope) -> Node:
        subject = self.term(scope.closed(), any_collection(self.random))
        path = self.new_variable(scope, array(STRING)) if self.chance(0.6) else "_"
        return fill(f"walk(@, [{path}, {self.new_variable(scope, STRING)}])", subject)

    def join(self, scope: Scope) -> Node:
        """How a policy looks for another object with the same name or host."""
        name, shape = self.random.choice(ITEM.parts)
        wanted = self.term(scope.closed().deeper(), shape)
        group, other = self.new_variable(scope, STRING), self.new_variable(scope, ITEM)
        return fill(f"{other} = data.inventory[{group}][_]; {other}.{name} == @", wanted)

    def every(self, outer: Scope) -> Node:
        shape = any_collection(self.random)
        # opa can put an `every` before the expression that binds a variable of its domain.
        domain = self.term(replace(outer.closed(), variables={}) if outer.shuffled else outer.closed(), shape)
        scope = outer.nested()
        # opa can take a variable of the domain for one of that name which the `every` declares.
        if any(name in str(domain) for name in outer.variables):
            scope = replace(scope, outside=-1)
        key = self.new_variable(scope, shape.key) + ", " if self.chance(0.3) else ""
        item = self.shadowing_variable(scope, shape.item)
        declared = list(scope.introduced)
        self.settle(scope)
        return fill(f"every {key}{item} in @ {{ @ }}", domain, self.using(scope, declared, self.body(scope)))

    def modifier(self, scope: Scope) -> Node:
        targets = [(f"input.parameters.{name}", shape) for name, shape in PARAMETERS.parts]
        targets += [(f"input.review.{name}", shape) for name, shape in REVIEW.parts]
        targets += [("input.review.labels.a", STRING), ("input.review.main.size", NUMBER), ("count", NUMBER)]
        targets += [(name, shape) for name, shape in self.documents.items() if shape not in (INPUT, REVIEW)] * 3
        targets += [("data.inventory.a", INVENTORY.item)] * 3 * ("data.inventory" in self.documents)
        targets += [(function.name, function.result) for function in self.functions] * 3
        swaps = [f" with {old.name} as {new.name}" for index, new in enumerate(self.functions)
                 for old in self.functions[index + 1:] if (old.parameters, old.result) == (new.parameters, new.result)]
        target, shape = self.random.choice(targets)
        # opa evaluates a bare rule that stands in for a function only if the function is called.
        value = "[@][0]" if target == "count" or any(target == known.name for known in self.functions) else "@"
        return self.pick(
            (10, lambda: fill(f" with {target} as {value}", self.term(scope, shape))),
            (1.5, lambda: fill(' with input as {"review": input.review, "parameters": @}',
                               self.constant(PARAMETERS))),
            (0.5, lambda: fill(" with lower as upper")),
            (3 * bool(swaps), lambda: fill(self.random.choice(swaps))),
        )
