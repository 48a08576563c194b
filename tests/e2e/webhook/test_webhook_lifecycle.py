"""Starting, reloading policies, and shutting down."""
import json
import shutil
import signal
import socket
import subprocess

import pytest

from support.puppet import constraint, ordering, outcome_table, serving, template, write_policies
from support.webhook import LANES, Webhook, read_response, request_head, wait_until

QUICK = "--reload-interval=20ms"


def code_for_violation(webhook):
    return webhook.review(ordering("violate", "rule"))["status"]["code"]


def rule(action):
    return [template(), constraint("rule", action)]


@pytest.mark.parametrize("arguments, words", [
    (["--failure-policy=Open"], "Fail, Ignore"), (["--prot=1"], "--port"), (["stray.yaml"], "--policies"),
    (["--policies=x", "--read-timeout=0"], "more than 0"), (["--policies=x", "--exempt-namespace-prefix="], "every"),
    (["--policies=x", "--health-addr=nowhere"], "HOST:PORT")])
def test_bad_options_exit_2(webhook_binary, arguments, words):
    done = subprocess.run([webhook_binary, *arguments], capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and words in done.stderr


def test_every_option_is_documented(webhook_binary, repository):
    usage = subprocess.run([webhook_binary, "--help"], capture_output=True, text=True, check=True).stdout
    manual = "".join(path.read_text() for path in (repository / "docs").rglob("*.md"))
    options = [line.split()[0] for line in usage.splitlines() if line.startswith("      --")]
    assert "--policies" in options and "Examples:" in usage
    assert [option for option in options if f"`{option}`" not in manual and f"`{option} " not in manual] == []


def test_broken_policies_stop_the_start(webhook_binary, tmp_path, write):
    path = write("policies/bad.yaml", "apiVersion: v1\nkind: Namespace\nmetadata: {name: [\n")
    webhook = Webhook(webhook_binary, tmp_path, "--policies", path.parent)
    assert webhook.process.wait(60) == 2
    assert f"{path}:4" in webhook.logs(level="error")[0]["msg"]


def test_a_port_in_use_stops_the_start(webhook_binary, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        webhook = Webhook(webhook_binary, tmp_path, "--policies", tmp_path, f"--port={taken.getsockname()[1]}")
        assert webhook.process.wait(60) == 2
    assert "Address already in use" in webhook.logs(level="error")[0]["msg"]


def test_several_paths_follow_one_flag(webhook_binary, tmp_path):
    paths = [write_policies(tmp_path / f"{number}.json", [document]) for number, document in enumerate(rule("deny"))]
    with Webhook(webhook_binary, tmp_path, "--policies", *paths) as webhook:
        assert code_for_violation(webhook.wait_until_ready()) == 403


def test_until_there_are_constraints_it_answers_503(webhook_binary, tmp_path):
    path = write_policies(tmp_path / "policies" / "all.json", [template()])
    with Webhook(webhook_binary, tmp_path, "--policies", path.parent, QUICK) as webhook:
        wait_until(lambda: webhook.logs(level="error"))
        assert [webhook.post(ordering("nothing"), lane)[0] for lane in LANES] == [503, 503]
        assert (webhook.get("/healthz")[0], webhook.get("/readyz")[0]) == (200, 503)
        write_policies(path, rule("deny"))
        assert code_for_violation(webhook.wait_until_ready()) == 403


def test_edits_additions_and_removals_are_noticed(webhook_binary, tmp_path):
    with serving(webhook_binary, tmp_path, QUICK, documents=outcome_table()) as webhook:
        path = write_policies(tmp_path / "policies" / "deeper" / "rule.json", [constraint("rule")])
        wait_until(lambda: code_for_violation(webhook) == 403)
        path.write_text(path.read_text().replace("deny", "warn"))
        wait_until(lambda: code_for_violation(webhook) == 299)
        assert webhook.metric("portcullis_constraint_violated_total", name="rule") >= 2
        path.unlink()
        wait_until(lambda: code_for_violation(webhook) == 200)
        assert 'name="rule"' not in webhook.get("/metrics")[1]


def test_a_config_map_swap_is_noticed(webhook_binary, tmp_path):
    mount = tmp_path / "mount"
    write_policies(mount / "..first" / "all.json", rule("deny"))
    (mount / "..data").symlink_to("..first")
    (mount / "all.json").symlink_to("..data/all.json")
    with Webhook(webhook_binary, tmp_path, "--policies", mount, QUICK) as webhook:
        assert code_for_violation(webhook.wait_until_ready()) == 403
        write_policies(mount / "..second" / "all.json", rule("warn"))
        (mount / "..data_tmp").symlink_to("..second")
        (mount / "..data_tmp").replace(mount / "..data")
        shutil.rmtree(mount / "..first")
        wait_until(lambda: code_for_violation(webhook) == 299)


def test_sighup_reloads(webhook_binary, tmp_path):
    with serving(webhook_binary, tmp_path, "--reload-interval=0", documents=rule("deny")) as webhook:
        write_policies(tmp_path / "policies" / "all.json", rule("warn"))
        assert code_for_violation(webhook) == 403
        webhook.process.send_signal(signal.SIGHUP)
        wait_until(lambda: code_for_violation(webhook) == 299)


def test_a_bad_change_leaves_the_last_good_set(webhook_binary, tmp_path):
    path = tmp_path / "policies" / "all.json"
    changes = {"rego_parse_error": lambda: write_policies(path, [template(rego="package a\n{"), constraint("rule")]),
               "enforcementAction": lambda: write_policies(path, rule("Warn")),
               "no constraint": lambda: write_policies(path, [template()]),
               "No such file": lambda: path.parent.rename(tmp_path / "gone")}
    with serving(webhook_binary, tmp_path, QUICK, documents=rule("deny")) as webhook:
        for count, (words, change) in enumerate(changes.items(), 1):
            change()
            wait_until(lambda: webhook.metric("portcullis_reloads_total", source="policies", status="failure") == count)
            wait_until(lambda: any(words in line["msg"] for line in webhook.logs(level="error")), words)
            assert webhook.metric("portcullis_last_reload_successful", source="policies") == 0
            assert code_for_violation(webhook) == 403 and webhook.get("/readyz")[0] == 200
        write_policies(path, rule("warn"))
        wait_until(lambda: webhook.metric("portcullis_last_reload_successful", source="policies") == 1)
        assert code_for_violation(webhook) == 299


def test_sigterm_turns_it_unready_but_it_serves_through_the_delay(webhook_binary, tmp_path):
    with serving(webhook_binary, tmp_path, "--shutdown-delay=1h", documents=rule("deny")) as webhook:
        webhook.process.terminate()
        wait_until(lambda: webhook.get("/readyz") == (503, "shutting down\n"))
        assert webhook.get("/healthz")[0] == 200
        assert [code_for_violation(webhook) for _ in range(3)] == [403] * 3


def test_shutdown_finishes_what_is_in_flight(webhook_binary, tmp_path):
    def is_refusing():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", webhook.port())) != 0

    body = json.dumps(ordering("violate")).encode()
    with serving(webhook_binary, tmp_path, "--read-timeout=1m") as webhook, webhook.connect() as idle, \
            webhook.connect() as busy:
        idle.sendall(request_head(len(body)) + body)
        read_response(idle)
        busy.sendall(request_head(len(body))[:-2] + b"Expect: 100-continue\r\n\r\n")
        assert b" 100 " in busy.recv(100)
        webhook.process.terminate()
        wait_until(is_refusing)
        busy.sendall(body)
        assert read_response(busy)["status"]["code"] == 403
        assert webhook.process.wait(60) == 0
