"""Each flag of Gatekeeper 3.21.1's manager works, changes nothing, or is refused: see docs/reference/flags.md."""
import json
import re
import subprocess

import pytest

from support.puppet import outcome_table, write_policies
from support.webhook import Webhook, wait_until

WORKING = """
    --operation=webhook --host=127.0.0.1 --port=8443 --health-addr=:9090 --prometheus-port=8888 --shutdown-delay=10
    --cert-dir=/certs --disable-cert-rotation --tls-min-version=1.2 --client-ca-name=ca.crt --client-cn-name=a
    --exempt-namespace=a --exempt-namespace-prefix=a --exempt-namespace-suffix=a --kubeconfig=a --cert-service-name=a
    --validating-webhook-configuration-name=a --enable-k8s-native-validation --default-create-vap-for-templates
    --default-create-vap-binding-for-constraints --default-wait-for-vapb-generation=30 --emit-admission-events
    --admission-events-involved-namespace --audit-interval=60 --audit-chunk-size=0 --constraint-violations-limit=20
    --emit-audit-events --audit-events-involved-namespace --enable-violation-export --audit-connection=a
    --audit-channel=a --log-level=WARNING --log-denies --log-file=a --log-level-key=a --log-level-encoder=capitalcolor
    --disable-opa-builtin={http.send} --enable-external-data --external-data-provider-response-cache-ttl=3m
    --log-mutations --mutation-annotations --mutating-webhook-configuration-name=a
""".split()

MEANINGLESS = """
    --audit-match-kind-only --audit-from-cache --api-cache-dir=/tmp/audit --sync-vap-enforcement-scope
    --max-serving-threads=-1 --enable-tls-healthcheck --debug-use-fake-pod --pprof-port=6060 --otlp-metric-interval=10s
    --stackdriver-metric-interval=10s --stackdriver-only-when-available --logtostderr --alsologtostderr
    --stderrthreshold=INFO -v=2 --vmodule=a=1 --log_dir=a --log_link=a --log_backtrace_at=a.go:1 --logbuflevel=-1
    --enable-mutation
""".split()

# The flag, the values that are accepted, those that are refused, and words of the advice.
REFUSED = [
    ("--enable-referential-rules", ["true"], ["false"], "rbac.read"),
    ("--enable-generator-resource-expansion", ["true"], ["false"], "ExpansionTemplates"),
    ("--disable-enforcementaction-validation", ["false"], ["true"], "dryrun"),
    ("--readiness-retries", ["0", "3"], ["-1"], "--failure-policy"),
    ("--additional-validating-webhook-configs-to-rotate-certs", [""], ["a,b"], "inject-ca-from"),
    ("--additional-mutating-webhook-configs-to-rotate-certs", [""], ["a"], "inject-ca-from"),
    ("--metrics-backend", ["prometheus", "Prometheus"], ["opentelemetry", "prometheus,stackdriver"], "/metrics"),
    ("--otlp-endpoint", [""], ["127.0.0.1:4318"], "/metrics"),
    ("--metrics-addr", ["0"], [":8080"], "--prometheus-port"),
    ("--log-stats-admission", ["false"], ["true"], "portcullis_constraint_evaluation_seconds_total"),
    ("--log-stats-audit", ["false"], ["true"], "portcullis bench"),
    ("--enable-pprof", ["false"], ["true"], "perf"),
]

STOCK_DEPLOYMENTS = {
    "manifest-audit": """
        --operation=audit --operation=status --operation=mutation-status --operation=generate --logtostderr
        --disable-opa-builtin={http.send} --disable-cert-rotation""",
    "manifest-webhook": """
        --port=8443 --logtostderr --exempt-namespace=gatekeeper-system --operation=webhook
        --operation=mutation-webhook --disable-opa-builtin={http.send}""",
    "chart-audit": """
        --audit-interval=60 --log-level=INFO --constraint-violations-limit=20
        --validating-webhook-configuration-name=gatekeeper-validating-webhook-configuration --audit-from-cache=false
        --audit-chunk-size=500 --audit-match-kind-only=false --audit-events-involved-namespace=false
        --operation=generate --operation=audit --operation=status --logtostderr --health-addr=:9090
        --prometheus-port=8888 --enable-generator-resource-expansion=true --metrics-backend=prometheus
        --disable-cert-rotation=false --enable-k8s-native-validation=true --operation=mutation-status
        --mutating-webhook-configuration-name=gatekeeper-mutating-webhook-configuration --enable-external-data=true
        --external-data-provider-response-cache-ttl=3m""",
    "chart-webhook": """
        --port=8443 --health-addr=:9090 --prometheus-port=8888 --logtostderr --log-denies=false
        --admission-events-involved-namespace=false --log-level=INFO --exempt-namespace=gatekeeper-system
        --operation=webhook --enable-generator-resource-expansion=true --disable-cert-rotation=false
        --max-serving-threads=-1 --tls-min-version=1.3
        --validating-webhook-configuration-name=gatekeeper-validating-webhook-configuration
        --enable-k8s-native-validation=true --metrics-backend=prometheus --operation=mutation-webhook
        --mutating-webhook-configuration-name=gatekeeper-mutating-webhook-configuration --enable-external-data=true
        --external-data-provider-response-cache-ttl=3m --log-mutations=false --mutation-annotations=false
        --disable-opa-builtin={http.send}""",
}


def run(binary, *arguments):
    return subprocess.run([binary, *arguments], capture_output=True, text=True, timeout=60)


def names(arguments):
    return {"--" + argument.lstrip("-").partition("=")[0] for argument in arguments}


def test_the_page_gives_each_flag_its_fate(repository):
    sections = (repository / "docs/reference/flags.md").read_text().split("\n## ")[1:]
    listed = [{flag for cell in re.findall(r"(?m)^\| (`.*?) \|", section) for flag in re.findall(r"`(.+?)`", cell)}
              for section in sections]
    assert listed == [names(WORKING), names(MEANINGLESS), {row[0] for row in REFUSED}]


def test_working_flags_are_taken_and_have_help_of_their_own(webhook_binary):
    done = run(webhook_binary, *WORKING, "--version")
    assert done.returncode == 0, done.stderr
    usage = dict(re.findall(r"(?ms)^      (--[\w-]+)(.*?)(?=^  (?:    -|-)-?\w)", run(webhook_binary, "-h").stdout))
    assert [flag for flag in names(WORKING) if "changes nothing" in usage[flag].lower()] == []


def test_it_serves_with_every_flag_that_changes_nothing(webhook_binary, tmp_path):
    policies = write_policies(tmp_path / "policies.json", outcome_table())
    accepted = [f"{flag}={value}" for flag, values, _, _ in REFUSED for value in values]
    with Webhook(webhook_binary, tmp_path, "--policies", policies, *MEANINGLESS, *accepted) as webhook:
        assert webhook.wait_until_ready().metric("gatekeeper_constraint_templates") == 1


@pytest.mark.parametrize("flag, value, advice", [(flag, value, advice) for flag, _, values, advice in REFUSED
                                                 for value in values])
def test_a_refusal_says_what_to_use_instead(webhook_binary, flag, value, advice):
    done = run(webhook_binary, f"{flag}={value}", "--version")
    assert (done.returncode, done.stdout) == (2, "")
    assert re.search(rf"{flag}\S* is not supported\. .*{re.escape(advice)}", done.stderr), done.stderr


@pytest.mark.parametrize("deployment", STOCK_DEPLOYMENTS)
def test_the_arguments_of_gatekeepers_deployments_parse(webhook_binary, deployment):
    done = run(webhook_binary, *STOCK_DEPLOYMENTS[deployment].split(), "--version")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("arguments, level", [
    ([], {"level": "info"}),
    (["--log-level-key=seve\"rity", "--log-level-encoder=capital"], {"seve\"rity": "INFO"}),
    (["--log-level-encoder=color"], {"level": "\x1b[34minfo\x1b[0m"}),
    (["--log-level-encoder=capitalcolor"], {"level": "\x1b[34mINFO\x1b[0m"}),
    (["--log-level-key="], {})])
def test_the_log_is_appended_to_a_file_in_the_style_asked_for(webhook_binary, tmp_path, write, arguments, level):
    policies, log = write_policies(tmp_path / "policies.json", outcome_table()), write("own.log", "{}\n")
    with Webhook(webhook_binary, tmp_path, "--policies", policies, f"--log-file={log}", *arguments) as webhook:
        wait_until(lambda: '"admission"' in log.read_text(), "the listener")
    earlier, *lines = map(json.loads, log.read_text().splitlines())
    line = next(each for each in lines if each["msg"] == "listening")
    assert dict(list(line.items())[:list(line).index("ts")]) == level
    assert earlier == {} and webhook.log_text() == ""


@pytest.mark.parametrize("arguments, words", [
    (["--log-file=/"], "cannot open --log-file /: Is a directory"), (["--log-level-key=msg"], "already has"),
    (["--enable-violation-export", "--policies=a"], "needs a cluster"),
    (["--enable-violation-export", "--audit-connection=a/b"], "without its namespace"),
    *((["--enable-violation-export", f"--audit-channel={name}"], "one folder")
      for name in ("", "..", "../a", "a" * 256))])
def test_bad_values_exit_2(webhook_binary, tmp_path, arguments, words):
    webhook = Webhook(webhook_binary, tmp_path, f"--kubeconfig={tmp_path}/none", *arguments)
    assert webhook.process.wait(60) == 2 and words in webhook.log_text()
