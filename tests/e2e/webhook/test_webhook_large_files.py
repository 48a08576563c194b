"""A policy file that is large enough to be read in place, and is cut short while the webhook reloads it."""
import json
import os
import signal
from pathlib import Path

from support.puppet import constraint, ordering, template, write_policies
from support.webhook import Webhook, wait_until


def test_truncation_during_a_reload_keeps_the_last_good_set(webhook_binary, tmp_path):
    path = write_policies(tmp_path / "policies" / "all.json", [template(), constraint("rule")])
    with Webhook(webhook_binary, tmp_path, "--policies", path.parent, "--reload-interval=0") as webhook:
        webhook.wait_until_ready()
        large = path.with_name("large.yaml")
        document = json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "data": {"a": [1] * 1000}})
        large.write_text(f"--- {document}\n" * 4000)
        webhook.process.send_signal(signal.SIGHUP)
        wait_until(lambda: str(large) in Path(f"/proc/{webhook.process.pid}/maps").read_text(), interval=0.001)
        os.truncate(large, 20)
        wait_until(lambda: any("large.yaml" in line["msg"] for line in webhook.logs(level="error")))
        assert any("changed while they were being read" in line["msg"] for line in webhook.logs(level="warn"))
        assert webhook.metric("portcullis_last_reload_successful", source="policies") == 0
        assert not webhook.review(ordering("violate", "rule"))["allowed"]
