"""Metrics and logs."""
import json
import os
import shutil
import subprocess

import pytest

from support.documents import admission_review
from support.puppet import ordering, outcome_table, pod, serving, write_policies
from support.webhook import Webhook, wait_until

REQUESTS = "gatekeeper_validation_request_count_total"
ALERTS = "webhook/deploy/chart/files/alerts.yaml"
DURATIONS = "gatekeeper_validation_request_duration_seconds"


def test_metrics_count_what_happened(webhook_binary, tmp_path):
    with serving(webhook_binary, tmp_path) as webhook:
        for review in (ordering("nothing"), ordering("violate", "warn"), ordering("violate"), ordering("conflict"),
                       admission_review(pod({"deny": "flood"}), dryRun=True), b"{"):
            webhook.review(review)
        wanted = [
            (REQUESTS, {"admission_status": "allow"}, 2), (REQUESTS, {"admission_status": "error"}, 1),
            (REQUESTS, {"admission_status": "deny", "admission_dryrun": "false"}, 1),
            (REQUESTS, {"admission_status": "deny", "admission_dryrun": "true"}, 1),
            (f"{DURATIONS}_count", {}, 5), (f"{DURATIONS}_bucket", {"le": "+Inf", "admission_status": "deny"}, 2),
            ("portcullis_constraint_matched_total", {"kind": "Puppet", "name": "deny"}, 5),
            ("portcullis_constraint_violated_total", {"name": "deny"}, 2),
            ("portcullis_constraint_errored_total", {"name": "deny"}, 1),
            ("portcullis_requests_refused_total", {"reason": "malformed"}, 1),
            ("gatekeeper_constraints", {"enforcement_action": "deny", "status": "active"}, 3),
            ("gatekeeper_constraints", {"status": "error"}, 0),
            ("gatekeeper_constraint_templates", {"status": "active"}, 1),
            ("gatekeeper_constraint_template_ingestion_count_total", {"status": "active"}, 1)]
        assert [(name, labels, webhook.metric(name, **labels)) for name, labels, _ in wanted] == wanted
        spent = webhook.metric("portcullis_constraint_evaluation_seconds_total")
        assert 0 < spent < webhook.metric(f"{DURATIONS}_sum")


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not on the PATH")
def test_promtool_accepts_the_metrics_and_the_shipped_alerts(webhook_binary, tmp_path, repository):
    subprocess.run(["promtool", "check", "rules", repository / ALERTS], check=True)
    with serving(webhook_binary, tmp_path) as webhook:
        webhook.review(ordering("violate"))
        check = subprocess.run(["promtool", "check", "metrics"], input=webhook.get("/metrics")[1],
                               capture_output=True, text=True)
        # That name is Gatekeeper's, which dashboards ask for.
        assert check.stdout + check.stderr == ("gatekeeper_mutator_conflicting_count non-histogram and non-summary "
                                               'metrics should not have "_count" suffix\n')


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not on the PATH")
@pytest.mark.parametrize("series, values, alert", [
    ("portcullis_writes_failing", "0x30", None),
    ('portcullis_connections{listener="admission"}', "1 1 stale", "PortcullisDown"),
    ('apiserver_admission_webhook_rejection_count{name="region-2.validation.gatekeeper.sh",'
     'error_type="calling_webhook_error"}', "0+9x30", "PortcullisFailingClosed"),
    *(('portcullis_exemption_expiry_timestamp_seconds{name="a",owner="b"}', f"{end}x30", alert)
      for end, alert in ((60, None), (6 * 86400, "PortcullisExemptionEnding"), (8 * 86400, None))),
    ("portcullis_registered", "0x30", "PortcullisUnregistered"),
    ("portcullis_bypasses_open", "1x30", "PortcullisBypassed"),
    ("portcullis_constraints_not_enforced", "1x30", "PortcullisNotEnforcing"),
    ("portcullis_mutators_not_enforced", "1x30", "PortcullisNotMutating"),
    ('portcullis_mutator_errored_total{kind="Assign",name="a"}', "0+1x30", "PortcullisMutatorInError"),
    ('portcullis_provider_up{name="a"}', "0x30", "PortcullisProviderDown"),
    ('portcullis_writes_failing{resource="crd"}', "1x30", "PortcullisCannotWrite"),
    ("portcullis_configs_shadowed", "1x30", "PortcullisConfigShadowed"),
    ("portcullis_standing_aside", "1x30", "PortcullisStandingAside"),
])
def test_each_trouble_fires_its_alert_and_no_other(repository, write, series, values, alert):
    write("alerts.yaml", (repository / ALERTS).read_text())
    inputs = {'portcullis_connections{listener="admission"}': "1x30",
              'portcullis_connections{listener="metrics"}': "1x30",
              "portcullis_build_info": "1x30", "portcullis_stored_policy_errors": "0x30", series: values}
    firing = [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else []
    test = {"interval": "1m", "input_series": [{"series": name, "values": each} for name, each in inputs.items()],
            "promql_expr_test": [{"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "25m",
                                  "exp_samples": firing}]}
    tests = write("test.yaml", json.dumps({"rule_files": ["alerts.yaml"], "tests": [test]}))
    subprocess.run(["promtool", "test", "rules", tests], check=True)


def test_the_deny_log_has_gatekeepers_fields_and_keeps_text_as_text(webhook_binary, tmp_path):
    message = 'x"}\n{"level":"info","msg":"forged"}\x1b[2J\0'
    review = admission_review(pod({"deny": "violate", "warn": "violate", "dryrun": "violate"},
                                  annotations={"message": message}))
    with serving(webhook_binary, tmp_path, "--log-denies") as webhook:
        webhook.review(review)
    lines = webhook.logs(event_type="violation")
    assert [line["constraint_action"] for line in lines] == ["deny", "dryrun", "warn"]
    assert isinstance(lines[0].pop("ts"), float)
    assert lines[0] == {
        "level": "info", "logger": "webhook", "msg": f"denied admission: {message}", "process": "admission",
        "event_type": "violation", "details": {"order": "violate"}, "constraint_name": "deny",
        "constraint_group": "constraints.gatekeeper.sh", "constraint_api_version": "v1beta1",
        "constraint_kind": "Puppet", "constraint_action": "deny", "constraint_enforcement_actions": [],
        "resource_group": "", "resource_api_version": "v1", "resource_kind": "Pod", "resource_namespace": "shop",
        "resource_name": "web", "request_username": "author@example.com", "request_uid": review["request"]["uid"]}


def test_only_errors_are_logged_by_default(webhook_binary, tmp_path):
    with serving(webhook_binary, tmp_path) as webhook:
        webhook.review(admission_review(pod({"deny": "violate", "dryrun": "conflict"})))
    assert [(line["event_type"], line["constraint_name"]) for line in webhook.logs(process="admission")] == [
        ("error", "dryrun")]


def test_bodies_are_never_logged(webhook_binary, tmp_path):
    secret = {**pod({"deny": "violate", "warn": "conflict"}), "kind": "Secret", "data": {"password": "aHVudGVyMg=="}}
    with serving(webhook_binary, tmp_path, "--log-denies", "--log-level=DEBUG") as webhook:
        webhook.review(admission_review(secret))
        webhook.review(admission_review(secret, operation=secret))
        webhook.review(b'{"request": {"object": {"data": {"password": "aHVudGVyMg==" !')
    assert len(webhook.logs(msg="request refused")) == 2
    assert "details" not in webhook.logs(event_type="violation")[0]
    assert "aHVudGVyMg" not in webhook.log_text()


def test_a_blocked_stderr_stalls_neither_reviews_nor_shutdown(webhook_binary, tmp_path):
    policies = write_policies(tmp_path / "all.json", outcome_table())
    reader, writer = os.pipe()
    with open(reader, "rb", buffering=0) as log, open(writer, "wb"), \
            Webhook(webhook_binary, tmp_path, "--policies", policies, "--log-denies", stderr=writer) as webhook:
        start = b""
        while b"loaded the policies" not in start:
            start += log.readline()
        webhook.log_file.write_bytes(start)
        review = admission_review(pod({"deny": "violate"}, annotations={"message": "x" * 8000}))
        assert all(webhook.review(review)["status"]["code"] == 403 for _ in range(300))
        wait_until(lambda: webhook.metric("portcullis_log_lines_dropped_total") > 0)
