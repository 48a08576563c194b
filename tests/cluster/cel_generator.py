"""Random CEL expressions, weighted toward Kubernetes' libraries and toward fields that are missing or null.

An expression is built for a sort of value. Now and then a part is of another sort, which gives the errors of the
type checker, or behind dyn() those of the evaluator. No result depends on the order of a map, which is random.
"""
import json
import random
import re
from typing import Any

TEXTS = {
    "string": ["", "a", "abc", "a,b,,c", " Padded\t", "héllo wörld", "日本語", "nginx:1.29.4", "true", "T", "12", "-7",
               "+3", "1.5", "1e3", "0x10", "NaN", "inf", 'say "hi"\n', "aXbXc", "registry.example.com/team/app:v1.2"],
    "regex": ["a", "^a.*c$", "[0-9]+", "", "l+", "(", "[a-z]{2}", "\\\\d+\\\\.\\\\d+", "(?i)A", "x*", "\\\\pL+", "b|c"],
    "amount": ["1", "0", "500m", "1000m", "1.5Gi", "1Ki", "128Mi", "2G", "1e3", "1E-3", "-5k", "+1", "0.1n", "1.0",
               "9223372036854775807", "9223372036854775808", "10E", "8Ei", "100Ti", "1.234567891234", "5.", ".5", "",
               "Mi", "1K", "1 Gi", "1e", "abc", "1.5e2", "007", "12345678901234567890m", "3u", "1e18", "-0"],
    "address": ["10.0.0.1", "127.0.0.1", "0.0.0.0", "255.255.255.255", "169.254.1.1", "224.0.0.1", "224.0.1.1", "::",
                "::1", "fe80::1", "ff02::1", "ff05::2", "2001:db8::1", "2001:DB8::1", "2001:db8:0:0:0:0:0:1",
                "::1.2.3.4",
                "::ffff:1.2.3.4", "fe80::1%eth0", "010.0.0.1", "1.2.3", "256.1.1.1", "", "host", "192.168.7.9"],
    "network": ["10.0.0.0/8", "10.1.2.3/8", "192.168.0.0/16", "192.168.7.0/24", "0.0.0.0/0", "10.0.0.1/32", "::/0",
                "2001:db8::/32", "2001:db8::1/128", "fe80::/10", "10.0.0.0/33", "10.0.0.0", "10.0.0.0/08", "/8",
                "::ffff:1.2.3.4/120", "10.0.0.0/-1", "fe80::1%eth0/64"],
    "link": ["https://example.com", "https://example.com:8443/a/b?x=1&y=2&x=3#top", "/only/path", "relative", "",
             "http://[::1]:80/", "https://user:pw@example.com/a%20b?q=a+b", "https://example.com/a b", "mailto:a@b.c",
             "HTTP://EXAMPLE.com/%7Euser", "https://example.com:port", "https://exa mple.com", "//host/path", "*",
             "https://example.com/%zz", "https://example.com?a;b=1&c&=d", "https://example.com/é", ":no", "a://",
             "https://example.com#f", "https://example.com:/x", "file:///etc/hosts", "http://[::1"],
    "version": ["1.2.3", "1.10.0", "0.0.0", "1.2.3-alpha", "1.2.3-alpha.1", "1.2.3-1", "1.2.3+build", "v1.2.3", "1.2",
                "v1", "01.2.3", "1.2.03", "1.2.3-01", "1.2.3-", "1.2.3+", "", "1.x.3", "1.2-rc", "1.2.3.4",
                "1.2.3-a_b"],
    "name": ["my-name", "My_Name", "a.b.c", "-a", "a-", "ab-", "9lives", "", "example.com/name", "a/b/c", "/a",
             "x" * 64,
             "123e4567-e89b-12d3-a456-426614174000", "123e4567e89b12d3a456426614174000", "aGk=", "aGk", "2024-02-29",
             "2023-02-29", "2024-01-01T10:00:00Z", "2024-01-01t10:00:00.5+01:00", "2024-01-01T25:00:00Z", "/p?q",
             "A/b"],
    "moment": ["2024-02-29T23:59:59Z", "1970-01-01T00:00:00Z", "2023-07-04T12:30:45.123456789+02:00", "2024-01-01",
               "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "1969-12-31T23:59:59.5-08:00", "soon"],
    "span": ["1h", "90m", "1.5s", "-250ms", "0s", "0", "1ns", "2562047h", "1h2m3.004s", "1d", "", "100us"],
    "zone": ["UTC", "Europe/Paris", "America/St_Johns", "+05:30", "-08:00", "02:00", "Nowhere/Land", "a:b", ""],
}

FORMATS = [f"dns{name}{suffix}" for name in ("1123Label", "1123Subdomain", "1035Label") for suffix in ("", "Prefix")]
FORMATS += ["qualifiedName", "labelValue", "uri", "uuid", "byte", "date", "datetime"]

# The object under review has a field for each of these.
DATA: dict[str, list[Any]] = {
    **{sort: [text.replace("\\\\", "\\") for text in texts] for sort, texts in TEXTS.items()},
    "int": [0, 1, 2, -3, 7, 9223372036854775807],
    "double": [1.5, -0.25, 1e21, 1234567.891],
    "bool": [True, False],
    "ints": [[], [1], [3, 1, 2], [1, 1, 2], [1, 2.5], [1, None], [1, "a"]],
    "strings": [[], ["a"], ["b", "a", "b"], ["x", 1]],
    "lists": [[[1], [2, 3]], [[], [[4]]], [1, [2]]],
    "map": [{}, {"a": 1}, {"a": None}, {"a": {"b": "c"}}, {"b": [1]}],
}
OBJECT = {f"{sort}{index}": value for sort, values in DATA.items() for index, value in enumerate(values)}
OBJECT["nil"] = None

ABSENT = ["object.missing", "object.nil", "object.nil.a", "object.map0.a", "object.map2.a", "object.ints0[0]",
          "oldObject", "oldObject.spec", "object.string1.a", "object.ints1.a", "object.map3.a.x"]

# An API server panics on [?x] unless x is known to be an optional, which .or() sees to. It also overflows in
# subtracting the lowest int from a quantity.
# <sort> is a part. Inside a macro's body, a part may be the macro's variable.
RULES = {
    "bool": """true | false | !(<bool>) | <bool> && <bool> | (<bool> OR <bool>) | (<bool> ? <bool> : <bool>)
        (<int> == <int>) | (<string> != <string>) | (<any> == <any>) | (<any> != null) | (<int> < <int>)
        (<double> >= <int>) | (<uint> <= <double>) | (<string> > <string>) | (<ints> == <ints>) | (<map> == <map>)
        (<time> < <time>) | (<duration> <= <duration>) | (<bytes> < <bytes>) | (<int> in <ints>) | (<string> in <map>)
        (<string> in <strings>) | (<any> in [1, 2]) | has(<map>.a) | has(<any>.a) | has(<map>.a.b) | has(<map>.?a.b)
        has(object.missing) | has(object.nil) | has(request.name) | has(request.subResource) | bool(<string>)
        <string>.startsWith(<string>) | <string>.endsWith(<string>) | <string>.contains(<string>)
        <string>.matches(<regex>) | matches(<string>, <regex>) | <ints>.all(i, <bool>) | <ints>.exists(i, <bool>)
        <strings>.exists_one(s, <bool>) | <strings>.all(i, s, <bool>) | <ints>.existsOne(j, i, <bool>)
        <map>.exists(s, <bool>) | <map>.all(s, x, <bool>) | <ints>.isSorted() | <strings>.isSorted()
        sets.contains(<ints>, <ints>) | sets.intersects(<strings>, <strings>) | sets.equivalent(<ints>, <ints>)
        <optional>.hasValue() | isQuantity(<amount>) | <quantity>.isInteger() | <quantity>.isLessThan(<quantity>)
        <quantity>.isGreaterThan(<quantity>) | (<quantity> == <quantity>) | isURL(<link>) | (<url> == <url>)
        isIP(<address>) | ip.isCanonical(<address>) | <ip>.isLoopback() | <ip>.isUnspecified() | <ip>.isGlobalUnicast()
        <ip>.isLinkLocalMulticast() | <ip>.isLinkLocalUnicast() | (<ip> == <ip>) | isCIDR(<network>)
        <cidr>.containsIP(<ip>) | <cidr>.containsIP(<address>) | <cidr>.containsCIDR(<cidr>) | (<cidr> != <cidr>)
        <cidr>.containsCIDR(<network>) | isSemver(<version>) | isSemver(<version>, true) | (<semver> == <semver>)
        <semver>.isLessThan(<semver>) | <semver>.isGreaterThan(<semver>) | (type(<any>) == type(<any>))
        <map>.?a.optMap(x, <quantity>).value().isInteger() | <ints>.first().optMap(i, <ip>).hasValue()
        <ints>.last().optMap(i, <url>).value().getPort() == '' | <ints>.last().optMap(i, <semver>).value().major() > 0
        <ints>.last().optMap(i, <cidr>).value().prefixLength() > 8 | [<quantity>].all(x, x == <quantity>)
        (<quantity> != <quantity>) | (<quantity> in [<quantity>]) | (type(<any>) == string)
        format.named(<name>).hasValue()""",
    "int": """0 | 1 | 2 | 3 | -1 | 10 | 0x1F | 9223372036854775807 | -9223372036854775808 | (<int> + <int>)
        (<int> - <int>) | (<int> * <int>) | (<int> / <int>) | (<int> % <int>) | -(<int>) | size(<string>)
        <ints>.size() | size(<map>) | size(<any>) | int(<string>) | int(<double>) | int(<uint>) | int(<time>)
        <ints>[<int>] | <ints>.sum() | <ints>.min() | <ints>.max() | <ints>.indexOf(<int>) | <ints>.lastIndexOf(<int>)
        <string>.indexOf(<string>) | <string>.indexOf(<string>, <int>) | <string>.lastIndexOf(<string>)
        <string>.lastIndexOf(<string>, <int>) | <ints>.first().orValue(<int>) | <ints>[?<int>].orValue(0)
        (<bool> ? <int> : <int>) | sign(<quantity>) | <quantity>.compareTo(<quantity>) | <quantity>.asInteger()
        <ip>.family() | <cidr>.prefixLength() | <semver>.major() | <semver>.minor() | <semver>.patch()
        <semver>.compareTo(<semver>) | <time>.getFullYear() | <time>.getMonth(<zone>) | <time>.getDate(<zone>)
        <time>.getDayOfMonth() | <time>.getDayOfWeek(<zone>) | <time>.getDayOfYear() | <time>.getHours(<zone>)
        <time>.getMinutes(<zone>) | <time>.getSeconds() | <time>.getMilliseconds() | <duration>.getHours()
        <duration>.getMinutes() | <duration>.getSeconds() | <duration>.getMilliseconds()""",
    "uint": """0u | 1u | 7u | 18446744073709551615u | uint(<int>) | uint(<string>) | uint(<double>) | (<uint> + <uint>)
        (<uint> - <uint>) | (<uint> * <uint>) | (<uint> / <uint>) | (<uint> % <uint>)""",
    "double": """0.0 | 1.0 | 2.5 | -1234.5678 | 1e100 | .001 | 1e6 | (<double> + <double>) | (<double> * <double>)
        (<double> / <double>) | -(<double>) | double(<int>) | double(<string>) | double(<uint>)
        <quantity>.asApproximateFloat() | [<double>, <double>].sum() | [<double>, <double>].max()""",
    "string": r"""(<string> + <string>) | string(<int>) | string(<double>) | string(<bool>) | string(<uint>)
        string(<time>) | string(<duration>) | string(<bytes>) | string(<ip>) | string(<cidr>) | string(<any>)
        <string>.charAt(<int>) | <string>.lowerAscii() | <string>.upperAscii() | <string>.trim() | '\u00e9\x41\101'
        <string>.replace(<string>, <string>) | <string>.replace(<string>, <string>, <int>) | r'\d' | '''a'b'''
        <string>.substring(<int>) | <string>.substring(<int>, <int>) | <strings>.join() | <strings>.join(<string>)
        strings.quote(<string>) | <string>.find(<regex>) | <strings>[<int>] | <strings>.max() | request.operation
        '%s'.format([<any>]) | '%s and %s'.format([<strings>, <map>]) | '%d%%'.format([<int>]) | request.subResource
        '%f'.format([<double>]) | '%.2f'.format([<double>]) | '%e'.format([<double>])
        '%x %X'.format([<int>, <string>])
        '%b %o'.format([<int>, <uint>]) | '%s'.format([[<double>, <time>, <duration>, <bytes>]]) | '%d'.format(<ints>)
        <url>.getScheme() | <url>.getHost() | <url>.getHostname() | <url>.getPort() | <url>.getEscapedPath()
        <map>.?a.orValue(<string>) | (<bool> ? <string> : <string>) | request.kind.kind""",
    "bytes": r"b'' | b'abc' | b'\xff\000' | bytes(<string>) | (<bytes> + <bytes>)",
    "ints": """[] | [1, 2, 3] | [<int>] | [<int>, <int>] | (<ints> + <ints>) | <ints>.filter(i, <bool>)
        <ints>.map(i, <int>) | <strings>.map(s, <bool>, <int>) | <ints>.transformList(j, i, <int>) | <ints>.sort()
        <strings>.transformList(i, s, <bool>, <int>) | <ints>.distinct() | <ints>.reverse() | <lists>.flatten()
        <ints>.slice(<int>, <int>) | <lists>.flatten(<int>) | lists.range(<int> % 5) | <ints>.sortBy(i, <int>)
        [?<optional>.or(<optional>), <int>] | optional.unwrap([<optional>, <optional>]) | [<optional>].unwrapOpt()
        (<bool> ? <ints> : [])""",
    "strings": """['a', 'b'] | [<string>, <string>] | <string>.split(<string>) | <string>.split(<string>, <int>)
        <string>.findAll(<regex>) | <string>.findAll(<regex>, <int>) | <strings>.map(s, <string>) | <strings>.sort()
        <strings>.filter(s, <bool>) | <map>.map(s, <string>) | <strings>.distinct() | <strings>.sortBy(s, <string>)
        <format>.validate(<name>).orValue([]) | <url>.getQuery()['x']""",
    "lists": "[[1], [2, 3]] | [<ints>, <ints>] | <ints>.map(i, <ints>)",
    "map": """{} | {'a': 1} | {<string>: <any>} | {?'a': <optional>.or(<optional>)} | <map>.transformMap(s, x, <any>)
        <map>.transformMapEntry(s, x, {<string>: x})""",
    "optional": """optional.none() | optional.of(<int>) | optional.ofNonZeroValue(<any>) | <map>.?a | <any>.?a
        <map>.?a.b | <map>[?<string>] | <ints>[?<int>] | <ints>.first() | <ints>.last() | object.?missing.a
        object.?nil | <optional>.or(<optional>) | <optional>.optMap(x, <any>) | <optional>.optFlatMap(x, <optional>)
        <format>.validate(<name>) | format.named('uuid').optMap(f, f.validate(<name>))
        (<bool> ? <optional> : <optional>) | optional.of(<optional>) | [<optional>].map(x, x)[0]""",
    "time": "timestamp(<moment>) | timestamp(<int>) | (<time> + <duration>) | (<time> - <duration>)",
    "duration": """duration(<span>) | (<duration> + <duration>) | (<duration> - <duration>) | (<time> - <time>)
        [<duration>, <duration>].sum()""",
    "quantity": """quantity(<amount>) | quantity(<amount>) | <quantity>.add(<quantity>) | <quantity>.add(<int>)
        <quantity>.sub(<quantity>) | <quantity>.sub(<int> / 2)""",
    "url": "url(<link>)",
    "ip": "ip(<address>) | ip(<address>) | <cidr>.ip()",
    "cidr": "cidr(<network>) | cidr(<network>) | <cidr>.masked()",
    "semver": "semver(<version>) | semver(<version>, <bool>)",
    "format": " | ".join(f"format.{name}()" for name in FORMATS),
    "any": """dyn(<int>) | dyn(<string>) | dyn(<double>) | dyn(<bool>) | dyn(<ints>) | dyn(<map>) | dyn(<uint>)
        dyn(null) | <map>.a | <map>[<string>] | <optional>.value() | <optional>.orValue(dyn(0)) | dyn(<optional>)
        {1: 'one', 2: 'two'}[<any>] | <lists>[<any>] | dyn(<url>.getQuery())""",
}
FORMS = {sort: [form.strip().replace(" OR ", " || ") for form in re.split(r" \| |\n", text)]
         for sort, text in RULES.items()}
VARIABLE_SORTS = {"i": "int", "s": "string", "x": "any"}
TOP_SORTS = ["bool"] * 6 + ["int", "string"] * 3 + ["strings", "optional", *FORMS]


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def expression(self) -> str:
        return self.form(self.random.choice(TOP_SORTS), self.random.randint(1, 3), "")

    def form(self, sort: str, depth: int, variables: str) -> str:
        forms = FORMS[sort]
        if depth <= 0:
            forms = [form for form in forms if "<" not in form] or forms[:1]
        pieces = re.split(r"<([a-z]+)>", self.random.choice(forms))
        for index in range(1, len(pieces), 2):
            variables += "".join(re.findall(r"[( ]([isx]),(?= )", pieces[index - 1]))
            pieces[index] = self.part(pieces[index], depth - 1, variables)
        return "".join(pieces)

    def part(self, sort: str, depth: int, variables: str) -> str:
        chance = self.random.random()
        in_scope = [name for name in variables if VARIABLE_SORTS[name] == sort]
        if in_scope and chance < 0.6:
            return self.random.choice(in_scope)
        if chance > 0.95:
            return self.random.choice(ABSENT)
        if chance > 0.93:
            return "object." + self.random.choice(list(OBJECT))
        if chance > 0.92:
            return self.form(self.random.choice(list(FORMS)), depth, variables)
        if sort in DATA and self.random.random() < (0.35 if depth > 0 else 0.5):
            return f"object.{sort}{self.random.randrange(len(DATA[sort]))}"
        if sort in TEXTS and (sort not in FORMS or depth <= 0):
            return json.dumps(self.random.choice(DATA[sort]), ensure_ascii=False)
        return self.form(sort, depth, variables)


GUARDED = {"a": {"b": {"c": True, "d": "x"}, "e": False, "f": None, "g": {}}, "n": 1, "r": 1.0, "long": "x" * 30}
GUARDED_PATHS = ["a.b.c", "a.b.d", "a.b.z", "a.e", "a.e.z", "a.f", "a.f.z", "a.g.z", "z.z", "n", "r", "long"]
GUARDED_CONSTANTS = ["true", "false", "1", '"x"', '""', "null", json.dumps(GUARDED["long"])]


def guard(chance: random.Random, depth: int, path: list[str]) -> str:
    """Logic as policies write it: tests of the fields along one path of GUARDED, and now and then of another."""
    if chance.random() < 0.15:
        path = chance.choice(GUARDED_PATHS).split(".")
    negation = chance.choice(["", "", "!"])
    if depth and chance.random() < 0.8:
        parts = [guard(chance, depth - 1, path) for _ in range(chance.randint(2, 3))]
        return f"{negation}({chance.choice([' && ', ' || ']).join(parts)})"
    start, whole = (".".join(["object", *path[:length]]) for length in (chance.randint(1, len(path)), len(path)))
    comparison = f"({whole} {chance.choice(['==', '!='])} {chance.choice(GUARDED_CONSTANTS)})"
    record = f'({{"k": {start}, "b": {whole}, "j": dyn(1)}}.{chance.choice("kbj")} == true)'
    return negation + chance.choice([f"has({start})"] * 4 + [whole, comparison, comparison, record])
