package t

import future.keywords.not

default f(_) := 0
f(x) := x * 2 if is_number(x)
a.b[k].c contains v if some k, v in input.a
p if every k, v in input.b { k != v; not { v; k == "c" } }
q := $"{f(1)} and {input.s}" if p else := {k: f(v) | some k, v in input.a}
r := y if { [y, {"c": _}] = [q, input.b] with f as count with data.t.p as false }
