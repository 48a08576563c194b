"""Policy files are read only when whole, and only when the kernel says that they have changed. A stuck or
starved process says so."""
import ctypes
import json
import os
import shutil
import signal
import socket
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.puppet import constraint, ordering, serving, template, write_policies
from support.webhook import Webhook, wait_until

FIRST_HALF = "\n".join(map(json.dumps, [template(), constraint("first")])) + "\n"
SECOND_HALF = json.dumps(constraint("second")) + "\n"
NOBODY = 65534
IN_OPEN = 0x20

# The kernel tells only a file's owner who has it open. Only root can run the webhook as somebody else.
USERS = [None, NOBODY] if os.geteuid() == 0 else [None]


@pytest.fixture
def open_folder():
    """One that any user can reach."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


def denies(server, name):
    return not server.review(ordering("violate", name))["allowed"]


def wait_for_complaint(server, count=1):
    wait_until(lambda: sum("is open for writing" in line["msg"] for line in server.logs(logger="reload")) >= count)


@pytest.mark.parametrize("user", USERS)
@pytest.mark.parametrize("way", ["in place", "made anew", "made anew and still empty", "through a link"])
def test_a_file_that_is_being_written_is_not_read(webhook_binary, open_folder, user, way):
    path = open_folder / "policies" / "all.json"
    write_policies(path.with_name("other.json"), [template("Other"), constraint("other", kind="Other")])
    if way == "through a link":
        path.symlink_to(open_folder / "elsewhere")
    path.write_text(FIRST_HALF + SECOND_HALF)
    binary = Path(shutil.copy(webhook_binary, open_folder))
    with Webhook(binary, open_folder, "--policies", path.parent, "--reload-interval=20ms", user=user) as server:
        assert denies(server.wait_until_ready(), "second")
        server.process.send_signal(signal.SIGSTOP)  # So that it cannot see the file missing.
        os.waitpid(server.process.pid, os.WUNTRACED)
        if way.startswith("made anew"):
            path.unlink()
        with path.open("w") as writer:
            early = "" if way.endswith("empty") else FIRST_HALF
            writer.write(early)
            writer.flush()
            server.process.send_signal(signal.SIGCONT)
            wait_for_complaint(server)
            server.process.send_signal(signal.SIGHUP)
            time.sleep(0.2)
            assert denies(server, "second")
            assert server.metric("portcullis_last_reload_successful", source="policies") == 0
            assert server.metric("portcullis_reloads_total", source="policies") == 1
            writer.write(FIRST_HALF[len(early):] + SECOND_HALF + json.dumps(constraint("third")))
        wait_until(lambda: denies(server, "third"))
        wait_until(lambda: server.metric("portcullis_reloads_total", source="policies") == 2)


def test_it_is_not_ready_while_a_file_is_being_written(webhook_binary, tmp_path):
    with (tmp_path / "all.json").open("w") as writer:
        writer.write(FIRST_HALF)
        writer.flush()
        with Webhook(webhook_binary, tmp_path / "run", "--policies", writer.name, "--reload-interval=0") as server:
            wait_for_complaint(server)
            assert server.get("/readyz")[0] == 503
            writer.write(SECOND_HALF)
            writer.close()
            assert denies(server.wait_until_ready(), "second")


def swap_link(link, target):
    link.with_name("draft").symlink_to(target)
    link.with_name("draft").replace(link)


@pytest.mark.parametrize("way", ["a link above", "a folder above", "a link inside", "another name", "a new folder"])
def test_every_way_to_change_the_files_is_noticed(webhook_binary, tmp_path, way):
    for name in ("old", "new"):
        write_policies(tmp_path / name / "policies" / "all.json", [template(), constraint(name)])
    (tmp_path / "current").symlink_to("old")
    (tmp_path / "farm").mkdir()
    (tmp_path / "farm/all.json").symlink_to("../current/policies/all.json")
    os.link(tmp_path / "old/policies/all.json", tmp_path / "hard")
    named = {"a link above": "current/policies", "a link inside": "farm"}.get(way, "old/policies")
    with Webhook(webhook_binary, tmp_path / "run", "--policies", tmp_path / named, "--reload-interval=20ms") as server:
        assert denies(server.wait_until_ready(), "old")
        time.sleep(0.2)  # Its first looks are over.
        if way == "a folder above":
            (tmp_path / "old").rename(tmp_path / "older")
            (tmp_path / "new").rename(tmp_path / "old")
        elif way == "another name":
            (tmp_path / "hard").write_bytes((tmp_path / "new/policies/all.json").read_bytes())
        elif way == "a new folder":
            write_policies(tmp_path / "old/policies/a/b/more.json", [constraint("new")])
        else:
            swap_link(tmp_path / "current", "new")
        # Sooner than the look that it takes each minute in any case.
        wait_until(lambda: denies(server, "new"), timeout=30)


def test_an_idle_webhook_does_not_look_at_its_files(webhook_binary, tmp_path):
    folder = write_policies(tmp_path / "policies" / "all.json", [template(), constraint("first")]).parent
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as openings, \
            Webhook(webhook_binary, tmp_path / "run", "--policies", folder, "--reload-interval=10ms") as server:
        assert libc.inotify_add_watch(openings.fileno(), bytes(folder), IN_OPEN) > 0
        server.wait_until_ready().process.send_signal(signal.SIGHUP)
        wait_until(lambda: openings.read(1 << 16), "a look at the folder")

        def is_left_alone():
            time.sleep(0.5)
            return openings.read(1 << 16) is None

        wait_until(is_left_alone, "fifty intervals without a look", timeout=10)


def test_a_thread_that_makes_no_progress_fails_healthz(webhook_binary, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with Webhook(webhook_binary, tmp_path / "run", "--policies", tmp_path / "pipe", "--stall-timeout=1s") as server:
        wait_until(lambda: server.get("/healthz")[0] == 503)
        assert "the main thread, which reads files, has made no progress" in server.get("/healthz")[1]
        server.kill()


def test_an_idle_thread_passes_healthz(webhook_binary, tmp_path):
    with serving(webhook_binary, tmp_path, "--stall-timeout=2s") as server:
        time.sleep(2.5)
        assert server.get("/healthz")[0] == 200


def test_connections_cannot_take_all_the_descriptors(webhook_binary, tmp_path):
    path = write_policies(tmp_path / "all.json", [template(), constraint("first")])
    with Webhook(webhook_binary, tmp_path, "--policies", path, "--read-timeout=1h", open_files=(64, 256)) as server, \
            ExitStack() as stack:
        wait_until(lambda: "the limit of 256 open files (ulimit -n)" in server.wait_until_ready().log_text())
        for listener in ("admission", "health", "metrics"):
            for _ in range(200):
                stack.enter_context(socket.create_connection(("127.0.0.1", server.port(listener))))
        write_policies(path, [template(), constraint("second")])
        wait_until(lambda: server.metric("portcullis_reloads_total", source="policies", status="success") == 2)
        assert denies(server, "second") and server.get("/healthz")[0] == 200
        assert "too many open files" not in server.log_text().lower()
