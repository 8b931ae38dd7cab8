"""Behind a real nginx, configured as docs/operations.md says."""

import re
import ssl
import subprocess
from contextlib import contextmanager

import httpx

from tests.support.programs import find_program, free_port, is_listening, make_certificate, wait_for
from tests.support.snippets import snippet
from tests.traces_for_tests import sent_trace


@contextmanager
def nginx(folder, port, upstream):
    """Yields an SSL context that trusts it."""
    certificate, _ = make_certificate(folder, "IP:127.0.0.1")
    site = snippet("operations.md", "listen 443")
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}").replace("http://127.0.0.1:8000", upstream)
    site = site.replace("/etc/ssl/decimal", str(folder))
    buffers = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    alone = "daemon off; master_process off; pid pid; error_log stderr; events {}"
    (folder / "nginx.conf").write_text(f"{alone} http {{ access_log off; {buffers} {site} }}")
    with subprocess.Popen([find_program("nginx"), "-p", folder, "-c", "nginx.conf"]) as process:
        try:
            wait_for(lambda: is_listening(port), seconds=20)
            yield ssl.create_default_context(cafile=certificate)
        finally:
            process.kill()


def test_one_setting_makes_it_safe_behind_https(start_server, tmp_path):
    port = free_port()
    public = f"https://127.0.0.1:{port}"
    server = start_server(DECIMAL_PUBLIC_URL=public)
    server.cli("check", "--deploy", "--fail-level", "WARNING")
    link = re.search(rf"{public}/link/\S+", server.log())[0]

    with nginx(tmp_path, port, server.url) as trust, httpx.Client(base_url=public, verify=trust) as browser:
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get(link).text)[1]
        form = {"csrfmiddlewaretoken": token, "email": "owner@example.com", "password": "correct horse battery"}
        assert browser.post(link, data=form, headers={"Origin": "https://example.com"}).status_code == 403
        assert browser.post(link, data=form, headers={"Origin": public}).status_code == 302
        assert {cookie.name: cookie.secure for cookie in browser.cookies.jar}.items() >= {
            ("decimal_session", True),
            ("csrftoken", True),
        }
        assert "max-age" in browser.get("/settings").raise_for_status().headers["Strict-Transport-Security"]
        assert browser.get("/settings", headers={"Host": "example.com"}).status_code == 400
        large = sent_trace(final_output="word " * 500_000, final_output_preview=None)
        browser.post("/api/v1/traces", json=large, headers={"Authorization": f"Bearer {server.key}"}).raise_for_status()

    assert httpx.get(f"{server.url}/settings").headers["Location"] == f"{public}/settings"
    assert httpx.get(f"{server.url}/readyz").status_code == 200
    assert server.log().count(link.rpartition("/")[2]) == 1
    assert server.key not in server.log()
