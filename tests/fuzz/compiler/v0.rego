package t

default p = 0
p = x { x := count(s) } { x := 3; input.b.d }
s[{"m": m}] { v := input.a[_]; not f(v); m := sprintf("%v", [v]) }
o[k] = v { input.b[k] = v }
f(1)
f([x, _]) { x > 1 }
g(x) = "a" { x < 0 } else = y { y := [z | z := x[_]] }
w { s[{"m": "2"}] with input.a as [2] }
