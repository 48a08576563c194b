"""A short run of `make fuzz-rego`, and that it notices a wrong answer."""
import shutil
import subprocess
import sys

import pytest

from conftest import built

pytestmark = pytest.mark.skipif(not shutil.which("opa"), reason="opa is not on the PATH")


@pytest.fixture
def compare(repository):
    def run(driver, *arguments):
        script = repository / "tests/fuzz/differential/compare.py"
        return subprocess.run([sys.executable, "-B", script, "--driver", driver, *arguments], capture_output=True,
                              text=True, timeout=300)
    return run


def test_generated_programs_agree_with_opa(compare):
    run = compare(built("tests/differential-driver"), "--programs", "80")
    assert (run.returncode, run.stdout.splitlines()[-1:]) == (0, ["80 passed, 0 failed"]), run.stdout + run.stderr


def test_a_wrong_answer_is_reported_and_shrunk(compare, write):
    liar = write("liar", f"""#!/bin/sh
"{built("tests/differential-driver")}" | sed -u 's/"specialised":{{"result"/"specialised":{{"wrong"/'
""")
    liar.chmod(0o755)
    run = compare(liar, "--programs", "500", "--differences", "1")
    assert run.returncode == 1
    assert "answer: specialised\n" in run.stdout and '# ours: {"wrong": ' in run.stdout
    assert len(run.stdout[run.stdout.index("package"):run.stdout.index("? data.")]) < 150
