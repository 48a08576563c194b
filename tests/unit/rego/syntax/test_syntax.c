/* The parser: the trees that it builds, the errors that it gives, and its limits. */
#include "tests/support/tree_text.h"

#include <setjmp.h>

#include <cmocka.h>

#define REMEDY "switch versions"

typedef struct {
    const char *name, *source, *want;
} parse_case;

typedef enum { AS_QUERY, AS_RULES, AS_MODULE } source_form;

/* The diagnostics, a line each, and then the tree if there is one. Rules follow a package on line 1. */
static const char *parse(rego_arena *arena, rego_text text, rego_version version, source_form form)
{
    if (form == AS_RULES)
        text = text_of(arena_format(arena, "package t\n%.*s", TEXT_ARGUMENTS(text)));
    rego_source source = {.text = text, .version = version, .version_remedy = REMEDY};
    rego_diagnostics diagnostics = {0};
    const ast_body *query = form == AS_QUERY ? rego_parse_query(arena, &source, &diagnostics) : NULL;
    const ast_module *module = form == AS_QUERY ? NULL : rego_parse_module(arena, &source, &diagnostics);
    assert_int_equal(query || module, diagnostics.error_count == 0);
    rego_buffer out = {.arena = arena};
    VECTOR_EACH(each, &diagnostics.list) {
        if (each->severity == SEVERITY_ERROR)
            assert_string_equal(each->code, REGO_PARSE_ERROR);
        buffer_format(&out, "%u:%u %s\n", each->location.line, each->location.column, each->message);
    }
    diagnostics_free(&diagnostics);
    if (query)
        tree_write_body(&out, query);
    if (module)
        tree_write_rules(&out, module);
    return buffer_string(&out);
}

/* Each line of `want` is the start of a diagnostic. */
static bool lines_start_with(const char *got, const char *want)
{
    while (*want) {
        size_t length = strcspn(want, "\n");
        const char *end = strchr(got, '\n');
        if (!end || strncmp(got, want, length) != 0)
            return false;
        got = end + 1;
        want += length + (want[length] == '\n');
    }
    return !*got;
}

static void expect_all(const parse_case *cases, size_t count, rego_version version, source_form form,
                       bool errors)
{
    size_t failures = 0;
    for (size_t i = 0; i < count; i++) {
        rego_arena arena = {0};
        const char *got = parse(&arena, text_of(cases[i].source), version, form);
        if (errors ? !lines_start_with(got, cases[i].want) : strcmp(got, cases[i].want) != 0) {
            print_error("%s\n  want %s\n  got  %s\n", cases[i].name, cases[i].want, got);
            failures++;
        }
        arena_free(&arena);
    }
    assert_int_equal(failures, 0);
}

#define EXPECT_TREES(cases, version, form) expect_all(cases, COUNT_OF(cases), version, form, false)
#define EXPECT_ERRORS(cases, version, form) expect_all(cases, COUNT_OF(cases), version, form, true)

static void test_terms(void **state)
{
    (void)state;
    static const parse_case cases[] = {
        {"numbers keep their spelling", "[1, 1.50, .5, 1e3, 0e1, -0, - 2]",
         "(array 1 1.50 .5 1e3 0e1 -0 -2)"},
        {"integers beyond 64 bits", "[18446744073709551616, -9223372036854775808]",
         "(array 18446744073709551616 -9223372036854775808)"},
        {"escapes", "\"\\\"\\\\\\/\\n\\u0041\\ud83d\\ude00\"", "\"\\\"\\\\/\\nA\xf0\x9f\x98\x80\""},
        {"a lone surrogate is replaced", "\"\\ud83dx\"", "\"\xef\xbf\xbdx\""},
        {"raw strings have no escapes", "`a\\n\n#`", "\"a\\\\n\\n#\""},
        {"empty collections", "[[], {}, set()]", "(array (array) (object) (set))"},
        {"spare commas", "[[,1,], {1,}, {1: 2,}, f(1,)]",
         "(array (array 1) (set 1) (object 1 2) (call f 1))"},
        {"precedence", "a in b == c | d & e + f * g",
         "(internal.member_2 a (equal b (or c (and d (plus e (mul f g))))))"},
        {"operators group to the left", "a - b - c / d % e", "(minus (minus a b) (rem (div c d) e))"},
        {"comparisons chain", "a < b <= c > d >= e != f", "(neq (gte (gt (lte (lt a b) c) d) e) f)"},
        {"parentheses", "(a + b) * c", "(mul (plus a b) c)"},
        {"minus on a reference or a call", "-a.b * -f(1)",
         "(mul (minus 0 (ref a \"b\")) (minus 0 (call f 1)))"},
        {"minus after an operand subtracts", "a -1", "(minus a 1)"},
        {"references into anything", "[f(1).a, [1][0], (a | b)[_]]",
         "(array (ref (call f 1) \"a\") (ref (array 1) 0) (ref (or a b) _))"},
        {"keywords after dots", "input.package.in.not", "(ref input \"package\" \"in\" \"not\")"},
        {"keywords that start references", "not.a\nsome[1]\nwith.b\nin.c\ntrue.d",
         "(ref not \"a\"); (ref some 1); (ref with \"b\"); (ref in \"c\"); (ref true \"d\")"},
        {"contains is still a builtin", "contains(a, b)", "(call contains a b)"},
        {"a key and a value in a collection", "k, v in xs", "(internal.member_3 k v xs)"},
        {"in a list the comma wins", "f(k, v in xs)", "(call f k (internal.member_2 v xs))"},
        {"in an index the pair wins", "a[k, v in xs]", "(ref a (internal.member_3 k v xs))"},
        {"template strings nest", "$\"a{ {1} }\\{{$`\\n{x}`}\"",
         "(template {\"a\"; (set 1); \"{\"; (template {\"\\\\n\"; x})})"},
        {"a hole takes with", "$\"{p with input as 1}\"", "(template {p with input as 1})"},
        {"digits of other scripts in names", "a\xd9\xa3", "a\xd9\xa3"},
    };
    EXPECT_TREES(cases, REGO_V1, AS_QUERY);
}

static void test_bars(void **state)
{
    (void)state;
    static const parse_case cases[] = {
        {"after one term", "{a | b}", "(set-of a {b})"},
        {"after a negative term", "[-a.b | c]", "(array-of (minus 0 (ref a \"b\")) {c})"},
        {"after an operator it is a union", "[a + 1 | b]", "(array (or (plus a 1) b))"},
        {"before a comma it is a union", "[a | b, c]", "(array (or a b) c)"},
        {"unless the comma is a pair's", "[a | k, v in c]", "(array-of a {(internal.member_3 k v c)})"},
        {"or a declaration's", "[a | some a, b; c]", "(array-of a {some a b; c})"},
        {"or on a later line", "[a | b\nk, v in c]", "(array-of a {b; (internal.member_3 k v c)})"},
        {"a second bar is a union", "{a | b | c}", "(set-of a {(or b c)})"},
        {"an object's key may be any term", "{a + 1: b | c}", "(object-of (plus a 1) b {c})"},
        {"an object with more members", "{a: b | c, d: e}", "(object a (or b c) d e)"},
        {"in a call it is a union", "f(a | b)", "(call f (or a b))"},
    };
    EXPECT_TREES(cases, REGO_V1, AS_QUERY);
}

static void test_bodies(void **state)
{
    (void)state;
    static const parse_case cases[] = {
        {"lines and semicolons", "p if { a; b # c\r\n d }", "[\"p\"] = true {a; b; d}"},
        {"an operator carries a line on", "p if { a\n-1\n== b }", "[\"p\"] = true {(equal (minus a 1) b)}"},
        {"a bracket starts a new line", "p if { a\n[b] = c\n(d)\n{e} }",
         "[\"p\"] = true {a; (array b) = c; d; (set e)}"},
        {"with carries a line on", "p if { not a\nwith input.b as 1 with f as g }",
         "[\"p\"] = true {not a with (ref input \"b\") as 1 with f as g}"},
        {"some", "p if { some a, b, c\nsome [d] in e\nsome k, v in[1] }",
         "[\"p\"] = true {some a b c; some (array d) in e; some k v in (array 1)}"},
        {"every over a literal", "p if { every k, v in {1}\n{ a } with b as c\nd }",
         "[\"p\"] = true {every k v in (set 1) {a} with b as c; d}"},
        {"a minus after a body starts a line", "p if { every v in a { b }\n-1 < c }",
         "[\"p\"] = true {every v in a {b}; (lt -1 c)}"},
        {"not negates a set", "p if { not {a} }", "[\"p\"] = true {not (set a)}"},
        {"not takes a body once imported",
         "import future.keywords.not\np if { not { a; b }; not c with d as e }",
         "[\"p\"] = true {not {a; b}; not {c} with d as e}"},
    };
    EXPECT_TREES(cases, REGO_V1, AS_RULES);
}

static void test_rules_of_v1(void **state)
{
    (void)state;
    static const parse_case cases[] = {
        {"constants need no separator", "p := 1 q = 2", "[\"p\"] := 1 / [\"q\"] = 2"},
        {"a set", "p.q contains x if a", "[\"p\" \"q\"] contains x {a}"},
        {"a key with if is an object", "p[x] if a", "[\"p\" x] = true {a}"},
        {"a reference head", "p.q[x].r := y if a", "[\"p\" \"q\" x \"r\"] := y {a}"},
        {"functions", "f(1, [x]) := x\ng() if a", "[\"f\"](1 (array x)) := x / [\"g\"]() = true {a}"},
        {"defaults", "default p := [x | x = 1]\ndefault f(_, _) := 1",
         "default [\"p\"] := (array-of x {x = 1}) / default [\"f\"](_ _) := 1"},
        {"else", "p := 1 if a else = 2 if { b }\nelse if c else := 3",
         "[\"p\"] := 1 {a} else = 2 {b} else := true {c} else := 3"},
        {"chained bodies", "p if { a } { b }", "[\"p\"] = true {a} / [\"p\"] = true {b}"},
        {"every without braces around it", "p if every x in a { b } { c }",
         "[\"p\"] = true {every x in a {b}} / [\"p\"] = true {c}"},
        {"after if, an object", "p if {a: b}", "[\"p\"] = true {(object a b)}"},
        {"after if, a comprehension", "p if { a | b }", "[\"p\"] = true {(set-of a {b})}"},
        {"after if, a set in an expression", "p if {a} == b", "[\"p\"] = true {(equal (set a) b)}"},
        {"after if, a set with an index", "p if {a}[b]", "[\"p\"] = true {(ref (set a) b)}"},
        {"keywords that start heads", "p if { a }\nelse.a := 1\nif.b := 2\ndefault default.c := 3",
         "[\"p\"] = true {a} / [\"else\" \"a\"] := 1 / [\"if\" \"b\"] := 2 / default [\"default\" \"c\"] := "
         "3"},
    };
    EXPECT_TREES(cases, REGO_V1, AS_RULES);
}

static void test_rules_of_v0(void **state)
{
    (void)state;
    static const parse_case cases[] = {
        {"a key alone is a set", "p[{\"a\": x}] { b }", "[\"p\"] contains (object \"a\" x) {b}"},
        {"so is a dotted key", "p.q { a }", "[\"p\"] contains \"q\" {a}"},
        {"a key and a value is an object", "p[x] = y { a }", "[\"p\" x] = y {a}"},
        {"no body", "p[1]\nf(1)\na.b.c",
         "[\"p\"] contains 1 / [\"f\"](1) = true / [\"a\" \"b\" \"c\"] = true"},
        {"space after the name", "p [x] { a }\nf (x)\n{ b }",
         "[\"p\"] contains x {a} / [\"f\"](x) = true {b}"},
        {"a set as the value", "p = {1} { a } else { b }", "[\"p\"] = (set 1) {a} else = true {b}"},
        {"later keywords are names", "contains(in, if) { every := in }",
         "[\"contains\"](in if) = true {every := in}"},
        {"one imported keyword", "import future.keywords.in\nif { a in b }",
         "[\"if\"] = true {(internal.member_2 a b)}"},
        {"every brings in", "import future.keywords[\"every\"]\np { every x in a { b } }",
         "[\"p\"] = true {every x in a {b}}"},
        {"all keywords", "import future.keywords\np contains x if a\nq { b }",
         "[\"p\"] contains x {a} / [\"q\"] = true {b}"},
        {"rego.v1", "import rego.v1\np contains x if a", "[\"p\"] contains x {a}"},
        {"an if that is read as a rule gets a warning", "f(x) if { a }",
         "2:6 `if` is not a keyword in Rego v0, so here it is read as a name: " REMEDY
         ", or import future.keywords.if\n[\"f\"](x) = true / [\"if\"] = true {a}"},
    };
    EXPECT_TREES(cases, REGO_V0, AS_RULES);
}

static void test_errors_in_terms(void **state)
{
    (void)state;
    static const parse_case cases[] = {
        {"empty", " # a", "1:1 empty query"},
        {"missing operand", "a +", "1:4 unexpected end of statement: expected a term"},
        {"missing comma", "[a b]", "1:4 unexpected `b`: expected `,` or `]`"},
        {"unclosed bracket", "f(a, [b]", "1:2 this `(` is never closed"},
        {"wrong bracket", "[\n(a]", "2:3 unexpected `]`: expected `)` to close the `(` on line 2"},
        {"spare bracket", "a}", "1:2 unexpected `}`: no bracket is open"},
        {"unclosed string", "f(\"a)\nb", "1:3 non-terminated string"},
        {"unclosed raw string", "`a", "1:1 non-terminated string"},
        {"unclosed template", "$\"a{b}\nc\"", "1:1 non-terminated template string"},
        {"a regex's escape", "\"a\\d\"", "1:3 illegal escape sequence: double the backslash"},
        {"a short escape", "\"\\u12\"", "1:2 illegal escape sequence"},
        {"a tab beside an escape", "\"\t\\n\"", "1:2 illegal string literal"},
        {"other languages' operators", "!a && b || 'c' // d",
         "1:1 illegal ! character\n1:4 illegal token `&&`\n1:9 illegal token `||`\n1:12 illegal token: "
         "strings\n"
         "1:16 illegal token `//`"},
        {"columns count characters", "\"\xc3\xa9\" @", "1:5 illegal token `@`"},
        {"a letter beyond ASCII", "caf\xc3\xa9", "1:4 illegal token: U+00E9"},
        {"bad UTF-8", "\"\xff\"", "1:2 illegal utf-8"},
        {"a byte order mark inside", "a \xef\xbb\xbf", "1:3 illegal byte-order mark"},
        {"leading zero", "01", "1:1 expected number without leading zero"},
        {"no fraction", "1.", "1:1 expected a digit"},
        {"a unit", "10Mi", "1:1 illegal number format"},
        {"huge and tiny numbers", "[1e30102, 1e30103, 1e-30104]", "1:11 number too big\n1:20 number too big"},
        {"minus on parentheses", "-(a)", "1:2 expected a number, a name or a call"},
        {"index of a string", "\"a\"[0]", "1:1 illegal ref (head cannot be string)"},
        {"index of a parenthesised reference", "(a.b).c", "1:2 illegal ref"},
        {"call of a literal", "[a](1)", "1:1 illegal call"},
        {"space before a dot", "[a .b]", "1:4 unexpected `.b`: no space may come before the dot"},
        {"space before a call", "[f (1)]", "1:4 unexpected `(`: no space may come before the bracket"},
        {"two assignments", "a := b := c", "1:8 unexpected `:=`"},
        {"a keyword as a variable", "default := 1", "1:1 unexpected keyword `default`"},
        {"negated some", "not some x", "1:5 unexpected keyword `some`: it cannot be negated"},
        {"some of a reference", "some a.b", "1:6 expected variables"},
        {"with on a declaration", "some a with b as c", "1:8 unexpected keyword `with`"},
        {"with on a literal", "a with [b] as c", "1:8 expected a path"},
        {"every without in", "every a { b }", "1:7 expected `x in xs`"},
        {"every of a pattern", "every [a] in b { c }", "1:7 expected the value of `every` to be a variable"},
        {"assignment in a hole", "$\"{a := 1}\"", "1:4 invalid template-string expression"},
    };
    EXPECT_ERRORS(cases, REGO_V1, AS_QUERY);
}

static void test_errors_in_rules(void **state)
{
    (void)state;
    static const parse_case cases[] = {
        {"no if", "p { a }", "2:1 `if` keyword is required before rule body; if this is Rego v0, " REMEDY},
        {"no if after else", "f(x) if a else { b }", "2:11 `if` keyword is required before function body"},
        {"no contains", "p[1]", "2:1 `contains` keyword is required for partial set rules"},
        {"no value", "a.b.c", "2:1 rule must have value assignment and/or body declaration"},
        {"a name alone", "p", "2:1 `p` is not a whole rule"},
        {"a keyword as a name", "contains := 1", "2:1 contains keyword cannot be used for rule name"},
        {"a literal as a name", "[p] := 1", "2:1 expected a rule"},
        {"space in a head with no body", "f (x) := 1", "2:1 no space may follow"},
        {"a function that contains", "f(x) contains 1", "2:6 `contains` can only define a set"},
        {"an empty body", "p if a else if {}", "2:17 found empty body"},
        {"a closing semicolon", "p if { a; }", "2:11 unexpected `}`: an expression must follow `;`"},
        {"two expressions on a line", "p if { a b }", "2:10 unexpected `b`: expected a new line or"},
        {"a negated set as the body", "p if not { a }",
         "2:6 a set cannot be the body of a rule: `not { ... }` needs"},
        {"else on a set", "p contains 1 if a else := 2",
         "2:19 else keyword cannot be used on multi-value rules"},
        {"else with a variable key", "p[x] := 1 if a else := 2",
         "2:16 else keyword cannot be used on rules with"},
        {"else with no body before", "p := 1 else := 2", "2:8 unexpected keyword `else`"},
        {"else after the last else", "p if a else := 1 else := 2", "2:18 unexpected keyword `else`"},
        {"an empty else", "p if a else", "2:8 expected a value or a body after `else`"},
        {"a default with a body", "default p := 1 if a", "2:16 unexpected keyword `if`"},
        {"a default that varies", "default p := [input.a]",
         "2:15 illegal default rule (value cannot contain ref)"},
        {"a default set", "default p contains 1", "2:1 illegal default rule (must have a value)"},
        {"a default's arguments", "default f(1, a, a) := 1",
         "2:11 illegal default rule (arguments must be\n2:17 illegal default rule (arguments cannot be "
         "repeated"},
        {"each broken rule is reported", "p := [a b]\nq := 1\nr if { c d }\ns { e }",
         "2:9 unexpected `b`\n4:10 unexpected `d`\n5:1 `if` keyword"},
        {"a second package", "package u", "2:1 unexpected package"},
        {"an import of no root", "import lib.a", "2:8 unexpected import path, must begin with one of"},
        {"an import with a variable", "import data[a]", "2:13 expected a string"},
        {"an import that ends in a keyword", "import data.if",
         "2:8 unexpected import path, must not end with a"},
        {"an unknown keyword", "import future.keywords.unless", "2:8 unexpected keyword"},
        {"an unknown future", "import future.syntax", "2:8 invalid import"},
        {"an aliased keyword", "import future.keywords.in as a", "2:8 `future` imports cannot be aliased"},
        {"an unknown version", "import rego.v2", "2:8 invalid import"},
    };
    EXPECT_ERRORS(cases, REGO_V1, AS_RULES);
}

static void test_later_syntax_in_v0_gets_the_remedy(void **state)
{
    (void)state;
    static const parse_case cases[] = {
        {"if", "p if { a }",
         "2:3 `if` is not a keyword in Rego v0: " REMEDY ", or import future.keywords.if"},
        {"contains, once for each rule", "p contains x if {\nsome x in a\n}\nq contains 1",
         "2:3 `contains` is not a keyword\n5:3 `contains` is not a keyword"},
        {"in", "p { some x in a }", "2:12 `in` is not a keyword"},
        {"every", "import future.keywords.in\np { every x in a { b } }", "3:5 `every` is not a keyword"},
        {"template strings", "p := $\"a\"", "2:6 template strings are not part of Rego v0: " REMEDY},
        {"rego.v1 reaches back", "p { a }\nimport rego.v1", "2:1 `if` keyword is required before rule body"},
    };
    EXPECT_ERRORS(cases, REGO_V0, AS_RULES);
}

static void test_a_module_starts_with_its_package(void **state)
{
    (void)state;
    static const parse_case cases[] = {
        {"empty", "# a\n", "1:1 empty module"},
        {"a rule first", "p := 1\nq := 2", "1:1 package expected"},
        {"a hyphen", "package a-b", "1:10 unexpected `-`"},
        {"a number", "package a[1]", "1:11 expected a string"},
    };
    EXPECT_ERRORS(cases, REGO_V1, AS_MODULE);
}

static bool list_name(const ast_term *term, void *names)
{
    if (term->kind == AST_NAME)
        buffer_append(names, term->name);
    return term->kind != AST_SET;
}

static void test_the_parts_of_a_module(void **state)
{
    (void)state;
    rego_arena arena = {0};
    rego_diagnostics diagnostics = {0};
    rego_source source = {.text = TEXT("\xef\xbb\xbfpackage else[\"b-c\"] # why\n"
                                       "import rego.v1\nimport data.a.b\nimport input as c\n"
                                       "f(a) := b if { not (c) + d with e as f; every g in {z} { [h | i] } } "
                                       "else := j if k")};
    const ast_module *module = rego_parse_module(&arena, &source, &diagnostics);
    assert_non_null(module);
    assert_true(module->is_v1);
    assert_int_equal(module->package.count, 2);
    assert_true(value_is_text(module->package.items[0], "else") &&
                value_is_text(module->package.items[1], "b-c"));
    assert_int_equal(module->imports.items[0].alias.length, 0);
    assert_true(text_is(module->imports.items[1].alias, "b") && text_is(module->imports.items[2].alias, "c"));
    assert_true(text_is(span_text(module->comments.items[0]), "# why"));

    const ast_rule *rule = module->rules.items[0];
    assert_true(text_is(span_text(rule->head_span), "f(a) := b"));
    assert_true(text_is(span_text(rule->body.items[0]->span), "not (c) + d with e as f"));
    assert_true(text_is(span_text(rule->otherwise->head_span), "else := j"));
    rego_buffer names = {.arena = &arena};
    ast_walk_rule(rule, list_name, &names);
    assert_string_equal(buffer_string(&names), "abcdefghijk");
    arena_free(&arena);
}

static rego_text repeated(rego_arena *arena, const char *start, const char *open, const char *middle,
                          const char *close, size_t count)
{
    rego_buffer out = {.arena = arena};
    buffer_append_string(&out, start);
    for (size_t i = 0; i < count; i++)
        buffer_append_string(&out, open);
    buffer_append_string(&out, middle);
    for (size_t i = 0; i < count; i++)
        buffer_append_string(&out, close);
    return buffer_text(&out);
}

static void test_depth_is_bounded(void **state)
{
    (void)state;
    static const struct {
        const char *start, *open, *middle, *close;
    } shapes[] = {
        {"p := ", "[", "1", "]"},         {"p := ", "(", "1", ")"},
        {"p := ", "{a | ", "1", "}"},     {"p := ", "$\"{", "1", "}\""},
        {"p := ", "1 + ", "1", ""},       {"p := a", ".f()", "", ""},
        {"p if a", " else if a", "", ""}, {"p if ", "every x in y { ", "1", "}"},
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        for (size_t count = 500; count <= 50000; count *= 100) {
            rego_arena arena = {0};
            rego_text text =
                repeated(&arena, shapes[i].start, shapes[i].open, shapes[i].middle, shapes[i].close, count);
            const char *got = parse(&arena, text, REGO_V1, AS_RULES);
            if (count > AST_DEPTH_LIMIT ? !strstr(got, "nested too deeply") : *got != '[')
                fail_msg("%zu of %s: %.200s", count, shapes[i].open, got);
            arena_free(&arena);
        }
    }
}

static void test_errors_stop_at_ten(void **state)
{
    (void)state;
    rego_arena arena = {0};
    const char *got = parse(&arena, repeated(&arena, "", "p\n", "", "", 1000), REGO_V1, AS_RULES);
    assert_non_null(strstr(got, "\n11:1 "));
    assert_null(strstr(got, "\n12:1 "));
    assert_string_equal(parse(&arena, TEXT("a\0"), REGO_V1, AS_QUERY), "1:2 illegal null character\n");
    arena_free(&arena);
}

static void parse_long_list(void *arena)
{
    parse(arena, repeated(arena, "[", "1,", "]", "", 20000), REGO_V1, AS_QUERY);
}

/* The sanitised run shows that leaving at each of these points leaks nothing. */
static void test_a_spent_budget_ends_parsing(void **state)
{
    (void)state;
    for (size_t bytes = 1 << 16; bytes <= 1 << 21; bytes *= 2) {
        rego_arena arena = {0};
        assert_int_equal(budget_run((budget_limits){.memory_bytes = bytes}, parse_long_list, &arena),
                         BUDGET_MEMORY);
        arena_free(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_terms),
        cmocka_unit_test(test_bars),
        cmocka_unit_test(test_bodies),
        cmocka_unit_test(test_rules_of_v1),
        cmocka_unit_test(test_rules_of_v0),
        cmocka_unit_test(test_errors_in_terms),
        cmocka_unit_test(test_errors_in_rules),
        cmocka_unit_test(test_later_syntax_in_v0_gets_the_remedy),
        cmocka_unit_test(test_a_module_starts_with_its_package),
        cmocka_unit_test(test_the_parts_of_a_module),
        cmocka_unit_test(test_depth_is_bounded),
        cmocka_unit_test(test_errors_stop_at_ten),
        cmocka_unit_test(test_a_spent_budget_ends_parsing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
