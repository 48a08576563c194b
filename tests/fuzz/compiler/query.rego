some i; x := input.a[i]; {x} | {1}; walk(input, [p, x]); not x in [2]
