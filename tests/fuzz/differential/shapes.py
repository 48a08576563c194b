"""The types that generated terms have, and documents of those types.

Programs are typed so that opa's checker lets them through and most of their rules hold. The documents then stray from
the types, as real objects do: a field is missing, or null, or of another kind.
"""

from dataclasses import dataclass
from random import Random

from fragments import Json


@dataclass(frozen=True)
class Shape:
    kind: str
    parts: tuple[tuple[str, "Shape"], ...] = ()  # A record's fields, or a collection's one kind of item.

    @property
    def item(self) -> "Shape":
        return self.parts[0][1]

    @property
    def is_collection(self) -> bool:
        return self.kind in ("array", "set", "object")

    @property
    def key(self) -> "Shape":
        return {"array": NUMBER, "object": STRING, "set": self.item}[self.kind]

    @property
    def letters(self) -> str:
        """Starts the name of a variable, so that a name has one type wherever it is used."""
        return {"set": "z"}.get(self.kind, self.kind[0]) + (self.item.letters if self.is_collection else "")


def collection(kind: str, item: Shape) -> Shape:
    return Shape(kind, (("", item),))


def array(item: Shape) -> Shape:
    return collection("array", item)


def set_of(item: Shape) -> Shape:
    return collection("set", item)


def object_of(item: Shape) -> Shape:
    return collection("object", item)


def record(**fields: Shape) -> Shape:
    return Shape("record", tuple(fields.items()))


NUMBER, STRING, BOOLEAN = Shape("number"), Shape("string"), Shape("boolean")
PAIR = Shape("pair", (("0", STRING), ("1", NUMBER)))
ITEM = record(name=STRING, size=NUMBER, on=BOOLEAN)
PARAMETERS = record(names=array(STRING), limit=NUMBER, label=STRING, flag=BOOLEAN, sizes=object_of(NUMBER),
                    rules=array(ITEM))
REVIEW = record(name=STRING, replicas=NUMBER, ready=BOOLEAN, main=ITEM, labels=object_of(STRING), items=array(ITEM),
                grid=array(array(NUMBER)), pairs=array(PAIR), groups=object_of(array(STRING)))
INPUT = record(parameters=PARAMETERS, review=REVIEW)
INVENTORY = object_of(object_of(ITEM))

KEYS = ["a", "b", "c"]
STRINGS = KEYS * 4 + ["", "ab", "a-b", "B", "1", "é"]
NUMBERS = [0, 1, 2] * 4 + [3, -1, 7, 0.5]
STRAYS: list[Json] = [None, False, False, True, 0, "a", [], {}, [1, "a"], {"a": 1}]


def any_shape(random: Random, depth: int = 1) -> Shape:
    if depth and random.random() < 0.35:
        return any_collection(random, depth - 1)
    if depth and random.random() < 0.04:
        return random.choice([REVIEW, PARAMETERS])
    return random.choice([STRING] * 4 + [NUMBER] * 4 + [BOOLEAN, ITEM, ITEM, PAIR])


def any_collection(random: Random, depth: int = 0) -> Shape:
    return collection(random.choice(["array", "array", "set", "object"]), any_shape(random, depth))


def document(random: Random, shape: Shape, straying: float) -> Json:
    if random.random() < straying:
        return random.choice(STRAYS)
    if shape.kind == "record":
        return {name: document(random, field, straying) for name, field in shape.parts if random.random() >= straying}
    if shape == PAIR:
        return [document(random, part, straying) for _, part in shape.parts]
    if shape.is_collection:
        items = [document(random, shape.item, straying) for _ in range(random.choice([0, 1, 2, 2, 3, 3]))]
        return items if shape.kind == "array" else dict(zip(random.sample(KEYS, len(KEYS)), items))
    scalars: dict[Shape, list[Json]] = {STRING: STRINGS, NUMBER: NUMBERS, BOOLEAN: [True, True, False]}
    return random.choice(scalars[shape])
