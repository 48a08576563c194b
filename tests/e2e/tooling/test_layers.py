"""Includes follow the layers of docs/internals/architecture.md."""
import re
from pathlib import Path

import pytest

# A folder may include only those before it. A file stands for itself: it is an umbrella, or a program's main().
LAYERS = """
    rego/base rego/value rego/formats rego/library rego/runtime.h
    rego/syntax rego/builtins rego/vm rego/optimise rego/compile rego/rego.h
    engine/object engine/files engine/console engine/cel engine/jmespath engine/kube engine/image
    engine/policy engine/inventory engine/providers engine/review
    engine/dialects/validations engine/dialects/gatekeeper engine/dialects/vap engine/dialects/kyverno
    engine/dialects/exemption engine/dialects engine/engine.h
    engine/trace engine/audit engine/lint engine/rollout engine/migrate engine/author engine/report engine/cli
    engine/cli/single_file
    webhook/telemetry webhook/certificates webhook/server/http webhook/server
    webhook/controller/replica webhook/controller/registration webhook/controller/generation
    webhook/controller/policies webhook/controller/audit webhook/controller webhook/main.c
""".split()

TOPS = ("rego", "engine", "webhook")

# These know no language, so of rego/ they may reach only the runtime.
NEUTRAL = ["engine/object", "engine/files", "engine/console", "engine/cel", "engine/jmespath", "engine/kube",
           "engine/image", "engine/policy"]


def layer_of(path):
    return path if path in LAYERS else str(Path(path).parent).removesuffix("/page")  # The HTML report's files.


def read_includes(root):
    """What each source file includes of the tree. A generated file counts if its name has a folder of the tree."""
    files = {str(path.relative_to(root)): path.read_text() for top in TOPS
             for path in (root / top).rglob("*") if path.suffix in (".c", ".cc", ".h", ".inc", ".l", ".y")}
    return {name: [each for each in re.findall(r'(?m)^ *# *include *["<](.+?)[">]', text)
                   if each.split("/")[0] in TOPS or ".." in each] for name, text in files.items()}


def reached_from(includes, name):
    reached, waiting = set(), [name]
    while waiting:
        fresh = set(includes.get(waiting.pop(), ())) - reached
        reached |= fresh
        waiting += fresh
    return reached


def is_allowed(name, header, is_direct):
    own, other = layer_of(name), layer_of(header)
    if own not in LAYERS or other not in LAYERS or LAYERS.index(other) > LAYERS.index(own):
        return False
    if own in NEUTRAL and other.startswith("rego/") and LAYERS.index(other) > LAYERS.index("rego/runtime.h"):
        return False
    if own.startswith("webhook/") and other == "engine/cli":
        return False
    return own == other or not (is_direct and header.endswith("_private.h"))


def breaches(root):
    includes = read_includes(root)
    return sorted(f"{name} -> {header}" for name in includes for header in reached_from(includes, name)
                  if not is_allowed(name, header, header in includes[name]))


def test_no_include_points_down_the_layers(repository):
    assert len(read_includes(repository)) > 400
    assert breaches(repository) == []


@pytest.mark.parametrize("files, breach", [
    ({"engine/policy/a.c": "engine/review/b.h"}, "engine/policy/a.c -> engine/review/b.h"),
    ({"engine/review/a.c": "engine/engine.h", "engine/engine.h": "engine/dialects/b.h"},
     "engine/review/a.c -> engine/dialects/b.h"),
    ({"engine/cel/a.c": "rego/rego.h", "rego/rego.h": "rego/vm/b.h"}, "engine/cel/a.c -> rego/vm/b.h"),
    ({"engine/audit/a.c": "engine/review/b_private.h"}, "engine/audit/a.c -> engine/review/b_private.h"),
    ({"webhook/server/a.c": "engine/cli/b.h"}, "webhook/server/a.c -> engine/cli/b.h"),
    ({"engine/unlisted/a.c": "rego/base/b.h"}, "engine/unlisted/a.c -> rego/base/b.h"),
    ({"engine/policy/a.c": "../review/b.h"}, "engine/policy/a.c -> ../review/b.h"),
])
def test_each_sort_of_breach_is_found(write, tmp_path, files, breach):
    for header in files.values():
        if ".." not in header:
            write(header, "")
    for name, header in files.items():
        write(name, f'#include "{header}"\n')
    assert breach in breaches(tmp_path)


def test_a_generated_file_is_of_its_folders_layer(write, tmp_path):
    write("engine/migrate/a.c", '#include "webhook/deploy/b.yaml.inc"\n')
    assert breaches(tmp_path) == ["engine/migrate/a.c -> webhook/deploy/b.yaml.inc"]


# The index, the review, the ledger, plan and the registration's routes see only rules.
BEYOND_THE_SEAM = ["engine/policy/set*", "engine/policy/rule*", "engine/review/*", "engine/audit/ledger*",
                   "engine/audit/staleness.*", "engine/audit/targets.*", "engine/rollout/plan*",
                   "webhook/controller/registration/rout*", "webhook/controller/registration/widening.*"]


@pytest.mark.parametrize("pattern", BEYOND_THE_SEAM)
def test_what_follows_loading_names_no_dialect(repository, pattern):
    paths = list(repository.glob(pattern))
    assert paths
    assert [path.name for path in paths if re.search(r"(?i)template|constraint|gatekeeper/", path.read_text())] == []
