"""portcullis eval. The expected output is that of `opa eval`, except where a test says otherwise."""
import json

import pytest


@pytest.fixture
def evaluate(portcullis, tmp_path):
    return lambda *arguments, **options: portcullis("eval", *arguments, cwd=tmp_path, **options)


@pytest.fixture
def value_of(evaluate):
    def run(*arguments, **options):
        done = evaluate(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["result"][0]["expressions"][0]["value"]

    return run


def errors_of(done):
    assert done.returncode == 2
    return json.loads(done.stdout)["errors"]


def test_json_has_a_row_for_each_solution(evaluate):
    done = evaluate('some x\nx = [1, "<"][_]; {x}')
    rows = [{"expressions": [{"value": True, "text": 'x = [1, "<"][_]', "location": {"row": 2, "col": 1}},
                             {"value": [x], "text": "{x}", "location": {"row": 2, "col": 18}}],
             "bindings": {"x": x}} for x in (1, "<")]
    assert done.stdout == json.dumps({"result": rows}, indent=2).replace("<", "\\u003c") + "\n"
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("form, query, want", [
    ("json", "input.x", "{}\n"),
    ("values", "x := 1; x + 1", "[\n  true,\n  2\n]\n"),
    ("bindings", "some x in [1, 2]", '{\n  "x": 1\n}\n{\n  "x": 2\n}\n'),
    ("raw", '"a b"; {"c": {2, 1}}', 'a b {"c":[1,2]}\n'),
    ("raw", "9007199254740993 + 2", "9007199254740995\n"),
    ("pretty", "[1]", "[\n  1\n]\n"),
    ("pretty", "input.x", "undefined\n"),
    ("pretty", 'x = ["é", 1][_]; [x]', "┌─────┬───────┐\n│  x  │  [x]  │\n├─────┼───────┤\n"
                                       '│ "é" │ ["é"] │\n│ 1   │ [1]   │\n└─────┴───────┘\n'),
])
def test_formats(evaluate, form, query, want):
    assert evaluate("-f", form, query).stdout == want


@pytest.mark.parametrize("flag, query, code", [
    ("--fail", "1", 0), ("--fail", "input.x", 1), ("--fail-defined", "1", 1), ("--fail-defined", "input.x", 0)])
def test_fail_flags(evaluate, flag, query, code):
    assert evaluate(flag, query).returncode == code


def test_a_folder_puts_data_under_its_subfolders(value_of, write):
    write("d/top.json", '{"a": {"x": 1}}')
    write("d/a/more.yaml", "z: [2]")
    write("d/list/data.json", "[3]")
    write("d/p.rego", "package p\nq := data.a.x")
    write("d/notes.txt", "not loaded")
    assert value_of("-d", "d", "data") == {"a": {"x": 1, "z": [2]}, "list": [3], "p": {"q": 1}}


def test_an_empty_file_is_null_where_nothing_else_is(value_of, write):
    for name in ("d/top.yaml", "d/alone/data.yaml", "d/shared/data.yaml"):
        write(name, "")
    write("d/shared/more.yaml", "x: 1")
    assert value_of("-d", "d", "data") == {"alone": None, "shared": {"x": 1}}


def test_a_named_file_goes_at_the_root_or_under_its_prefix(value_of, write):
    write("d/a.json", '{"x": 1}')
    assert value_of("-d", "d/a.json", "-d", "one.two:d/a.json", "data") == {"x": 1, "one": {"two": {"x": 1}}}


def test_ignore_leaves_out_files_and_folders(value_of, write):
    write("d/a.json", '{"x": 1}')
    write("d/broken.rego", "!")
    write("d/.cache/a.json", "{")
    assert value_of("-d", "d", "--ignore", ".*,broken*", "data") == {"x": 1}


@pytest.mark.parametrize("text, want", [('{"a": 1}', {"a": 1}), ("a: [1]", {"a": [1]}), ("null", None)])
def test_input_from_a_file_or_stdin(value_of, write, text, want):
    assert value_of("-i", write("input", text), "input") == want
    assert value_of("-I", "input", stdin=text) == want


def test_query_from_stdin(value_of):
    assert value_of("--stdin", stdin="1 + 2\n") == 3


def test_print_goes_to_stderr(evaluate):
    done = evaluate("-f", "raw", 'print("x is", 1)')
    assert (done.stdout, done.stderr) == ("true\n", "x is 1\n")


def test_print_runs_before_a_later_test_of_the_input_fails(evaluate, write):
    write("p.rego", 'package p\nq if {\n print("got here")\n input.absent == 1\n}')
    assert evaluate("-d", "p.rego", "data.p.q").stderr == "got here\n"


def test_builtin_errors_are_undefined_unless_strict(evaluate):
    assert evaluate("1 / 0").stdout == "{}\n"
    [error] = errors_of(evaluate("--strict-builtin-errors", "1 / 0"))
    assert (error["code"], error["message"]) == ("eval_builtin_error", "div: divide by zero")


def test_each_version_names_the_flag_for_the_other(evaluate, value_of, write):
    write("old.rego", "package p\nq[1] { true }")
    write("new.rego", "package p\nq contains 1 if true")
    assert value_of("--v0-compatible", "-d", "old.rego", "data.p.q") == value_of("-d", "new.rego", "data.p.q") == [1]
    assert "pass --v0-compatible" in errors_of(evaluate("-d", "old.rego", "1"))[0]["message"]
    assert "leave out --v0-compatible" in errors_of(evaluate("--v0-compatible", "-d", "new.rego", "1"))[0]["message"]


@pytest.mark.parametrize("rules, code, row, column, words", [
    ("p := [1 2]", "rego_parse_error", 2, 9, "expected , or ]"),
    ("p if {\n  x > 1\n}", "rego_unsafe_var_error", 3, 3, "var x is unsafe"),
    ("p if missing(1)", "rego_type_error", 2, 6, "undefined function missing"),
    ("p if count(1, 2, 3)", "rego_type_error", 2, 6, "count"),
    ("p if p", "rego_recursion_error", 2, 6, "data.t.p"),
    ("p if { x := 1; x := 2 }", "rego_compile_error", 2, 16, "assigned above"),
    ('p if http.send({"url": "x"})', "rego_type_error", 2, 6, "http.send"),
    ("p := 1\np := 2", "eval_conflict_error", 3, 1, "multiple outputs"),
])
def test_errors_have_a_code_a_place_and_a_caret(evaluate, write, rules, code, row, column, words):
    text = "package t\n" + rules
    write("t.rego", text)
    done = evaluate("-d", "t.rego", "data.t.p")
    error = errors_of(done)[0]
    assert (error["code"], error["location"]) == (code, {"file": "t.rego", "row": row, "col": column})
    assert words in error["message"].replace("`", "")
    assert done.stderr.startswith(f"t.rego:{row}:{column}: {code}: ")
    assert f"\n    {text.splitlines()[row - 1]}\n    {' ' * (column - 1)}^\n" in done.stderr


def test_errors_in_all_files_come_at_once(evaluate, write):
    write("d/a.rego", "package a\np := ]")
    write("d/b.rego", "package b\np\nq")
    errors = errors_of(evaluate("-d", "d", "1 +"))
    assert [(each["location"]["file"], each["location"]["row"]) for each in errors] == [
        ("d/a.rego", 2), ("d/b.rego", 2), ("d/b.rego", 3), ("", 1)]


@pytest.mark.parametrize("files, arguments, words", [
    ({}, ["-d", "absent.rego"], "absent.rego"),
    ({}, ["-i", "absent.json"], "absent.json"),
    ({"a.json": '{"a": '}, ["-d", "a.json"], "a.json:1"),
    ({"a.json": "[1]"}, ["-d", "a.json"], "must be an object"),
    ({"a.json": '{"x": {"z": 1}}', "b.yaml": "x: {z: 1}"}, ["-d", "."], "data.x.z is also set"),
    ({"a.yaml": "a: 1\n---\nb: 2"}, ["-i", "a.yaml"], "must be one document"),
])
def test_files_that_cannot_be_loaded(evaluate, write, files, arguments, words):
    for name, text in files.items():
        write(name, text)
    done = evaluate(*arguments, "1")
    assert errors_of(done) and words in done.stderr


@pytest.mark.parametrize("arguments", [[], ["1", "2"], ["--stdin", "1"], ["-I", "-i", "a", "1"],
                                       ["--fail", "--fail-defined", "1"]])
def test_misuse(evaluate, arguments):
    done = evaluate(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: ")


def doubled(first, step, count):
    return "; ".join([f"x0 := {first}", *(f"x{n + 1} := " + step.replace("X", f"x{n}") for n in range(count))])


@pytest.mark.parametrize("query, words", [
    ("numbers.range(1, 1e12)", "memory"),
    (doubled('"ab"', 'concat("", [X, X])', 40), "memory"),
    (doubled("1", "[X, X]", 40), "too large to print"),
])
def test_huge_values_end_within_the_memory_budget(evaluate, query, words):
    [error] = errors_of(evaluate("--memory", "8Mi", query))
    assert error["code"] == "eval_cancel_error" and words in error["message"]


def test_long_loops_end_within_the_time_budget(evaluate):
    query = "r := numbers.range(1, 9999); r[_] + r[_] + r[_] < 0"
    [error] = errors_of(evaluate("--timeout", "50ms", "--memory", "0", query))
    assert error["code"] == "eval_cancel_error" and "time" in error["message"]


def test_open_brackets_without_end(evaluate):
    [error] = errors_of(evaluate("--stdin", stdin="[" * 100_000))
    assert error["code"] == "rego_parse_error" and "nested too deeply" in error["message"]


@pytest.mark.parametrize("query", ["count(" + "[" * 3990 + "]" * 3990 + ")", "0 + " * 3990 + "1"],
                         ids=["arrays", "sum"])
def test_the_deepest_terms_that_parse_also_evaluate(value_of, query):
    assert value_of("--stdin", stdin=query) == 1


@pytest.mark.parametrize("expression, code, printed, told", [
    ("spec.containers[].{n: name}", 0, '[{"n":"web"}]\n', ""),
    ("spec.volumes || `[]`", 0, "[]\n", ""),
    ("spec.volumes", 0, "null\n", 'a Kyverno policy would be in error here: Unknown key "volumes" in path'),
    ("length(spec.volumes)", 1, "", "length(): argument 1 must be"),
    ("spec.", 2, "", "at character 6"),
    ("random('a')", 2, "", "Portcullis does not support the function random()"),
    ("[@, @][] | " * 40 + "@", 2, "", "memory"),
])
def test_jmespath_prints_json_or_says_what_is_wrong(evaluate, expression, code, printed, told):
    done = evaluate("--jmespath", "--memory=8Mi", "-I", expression, stdin="spec: {containers: [{name: web}]}")
    assert (done.returncode, done.stdout) == (code, printed)
    assert told in done.stderr and bool(told) == bool(done.stderr)


@pytest.mark.parametrize("flags, printed", [([], '"[hidden]"\n'), (["--show-secrets"], '"hunter22"\n')])
def test_jmespath_hides_a_secret(evaluate, flags, printed):
    secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {password: aHVudGVyMjI=}}"
    assert evaluate("--jmespath", *flags, "-I", "base64_decode(data.password)", stdin=secret).stdout == printed


@pytest.mark.parametrize("flag", ["--cel", "--fail", "--data=."])
def test_jmespath_refuses_the_options_of_other_languages(evaluate, flag):
    done = evaluate("--jmespath", flag, "a")
    assert done.returncode == 2 and "cannot be combined" in done.stderr
