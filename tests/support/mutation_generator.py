"""Seeded mutators that never conflict, and objects for them, over one small made-up kind."""
import random
from typing import Any

from support.documents import Document
from support.mutators import applying_to, assign, label, modify_set, mutator

API_VERSION, KIND = "example.com/v1", "Widget"

# A name says what its field is, at any depth.
MAPS, LISTS, SETS, IMAGES, LEAVES = ("m", "a/b~c"), ("l", "l2"), ("s",), ("image",), ("v", "w", "0", "")
KEYS: tuple[Any, ...] = ("a", "b", "c d", 80, 81)
SCALARS: tuple[Any, ...] = ("x", "y", "", "é\"\\\n", 0, 1, 1.5, 2**53 + 1, True, False)
REFERENCES = ("a", "a:1", "r.io/a/b", "r.io:5000/a:1@sha256:" + "0" * 64, "localhost/a")


class Generator:
    """With `plain`, it leaves out what Gatekeeper gets wrong: nulls, and numbers."""

    def __init__(self, seed: int, plain: bool = False) -> None:
        self.random = random.Random(seed)
        self.plain = plain
        self.keys, self.scalars = ([each for each in values if not plain or isinstance(each, (str, bool))]
                                   for values in (KEYS, SCALARS))

    def some(self, values: Any, most: int = 3) -> list[Any]:
        return self.random.choices(values, k=self.random.randint(0, most))

    def field(self, name: str, depth: int) -> Any:
        if not self.plain and self.random.random() < 0.1:
            return None
        if name in MAPS:
            return self.map(depth - 1)
        if name in LISTS:
            return [{**self.map(depth - 1), "k": key} for key in self.some(self.keys)]
        return self.some(self.scalars, 5) if name in SETS else self.random.choice(
            REFERENCES if name in IMAGES else self.scalars)

    def map(self, depth: int) -> Document:
        names = (*SETS, *IMAGES, *LEAVES, "unread", *(MAPS + LISTS if depth > 0 else ()))
        return {name: self.field(name, depth) for name in names if self.random.random() < 0.5}

    def object(self, name: str) -> Document:
        labels = {"labels": dict.fromkeys(self.some("abc"), "yes")} if self.random.random() < 0.5 else {}
        return {"apiVersion": API_VERSION, "kind": KIND, "metadata": {"name": name, "namespace": "shop", **labels},
                "spec": self.map(3)}

    def way(self) -> list[str]:
        """Each prefix of a location that leads to a map."""
        prefixes = ["spec"]
        for name in self.some(MAPS + LISTS, 2):
            prefixes.append(f'{prefixes[-1]}."{name}"')
            if name in LISTS:
                key = self.random.choice(["*", "*", *self.keys])
                prefixes.append(f"{prefixes[-1]}[k: {key if key == '*' else repr(key)}]")
        return prefixes

    def mutator(self, number: int) -> Document:
        pick, way, name = self.random.choice, self.way(), f"m{number}"
        more: Document = {"match": {"labelSelector": {"matchLabels": dict.fromkeys(self.some("abc", 1), "yes")}}}
        field = pick((*SETS, *SETS, *IMAGES, *LEAVES, *LISTS, *MAPS, "label"))
        if field == "label":
            return {**label(pick("abc"), **more), "metadata": {"name": name}}
        location, key = f'{way[-1]}."{field}"', pick(self.keys)
        location += f"[k: {key!r}]" if field in LISTS else ""
        more |= {"applyTo": applying_to(API_VERSION, KIND),
                 "tests": pick([None, None, {location: "MustNotExist"}, {pick([*way, location]): "MustExist"}])}
        if field in SETS:
            return modify_set(name, location, [pick(self.scalars), *self.some(self.scalars)], pick(["merge", "prune"]),
                              **more)
        if field in IMAGES:
            parts = pick([{"assignDomain": "m.io"}, {"assignTag": ":2"}, {"assignPath": "p/q", "assignTag": ":3"}])
            return mutator("AssignImage", name, location, parts, **more)
        value = {**self.map(0), "k": key} if field in LISTS else self.map(1) if field in MAPS else pick(self.scalars)
        return assign(name, location, value, **more)

    def mutators(self) -> list[Document]:
        return [self.mutator(number) for number in range(self.random.randint(1, 12))]
