"""Who may use the HTTP service, HTTPS, and reloading. All of it stays on the loopback."""

import base64
import http.client
import shutil
import signal
import socket
import ssl
import subprocess

import pytest
from harness import wait_until
from web import MONDAY_S, TOKEN, Web, trade

GOOD = trade("A", 1, MONDAY_S)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def reload(web, count):
    web.process.send_signal(signal.SIGHUP)
    wait_until(lambda: web.log.count("reloaded") == count, "the reload")


def test_off_the_loopback_it_needs_a_token_whatever_is_allowed(candled):
    check = ["serve", "--check", "--http=0.0.0.0:7411", "--allow=10.0.0.0/8"]
    assert "needs --token-file" in candled.run(*check, status=2).err
    candled.run(*check, "--token-file", candled.write("token", TOKEN))


def test_the_token_comes_in_three_ways_and_only_probes_need_none(candled):
    web = Web(candled, "--token-file", candled.write("token", TOKEN))
    basic = base64.b64encode(f"anyone:{TOKEN}".encode()).decode()
    for right in f"Bearer {TOKEN}", f"Token {TOKEN}", f"Basic {basic}":
        web.write(GOOD, headers={"Authorization": right, "Host": "bars.example"})
    for wrong in "", "Bearer", "Bearer ", f"Bearer {TOKEN}0", "Basic Og==", "Basic !", TOKEN:
        web.write(GOOD * 10000, 401, headers={"Authorization": wrong})
    for path in "/", "/bars", "/symbols", "/stream", "/metrics", "/status", "/query", "/other":
        assert web.get(path, 401).headers["WWW-Authenticate"].startswith("Basic ")
    statuses = [web.get(path, None).status for path in ("/ping", "/settings", "/healthz")]
    assert statuses == [204, 200, 200]
    assert candled.ticks() == 3
    assert TOKEN not in web.log
    web.stop()


def test_allow_applies(candled):
    assert "--allow" in Web(candled, "--allow=10.0.0.0/8").get("/healthz", 403).text


def test_another_sites_page_can_neither_write_nor_read(candled):
    web = Web(candled)
    for headers in [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": f"http://127.0.0.1:{web.port + 1}"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": f"127.0.0.1.other.example:{web.port}"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
    ]:
        web.write(GOOD, 403, headers=headers)
        web.get("/symbols", 403, headers=headers)
    assert candled.ticks() == 0
    for host in f"localhost:{web.port}", f"[::1]:{web.port}", "127.0.0.1":
        web.write(GOOD, headers={"Host": host, "Origin": f"http://{host}"})
    page = web.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_https_serves_with_a_certificate_and_refuses_a_broken_one(candled):
    request = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=candled "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    )
    subprocess.run(request.split(), cwd=candled.folder, check=True, capture_output=True)
    check = ["serve", "--check", "--http=127.0.0.1:0", "--tls-cert=cert.pem"]
    assert "both" in candled.run(*check, status=2).err
    assert "PEM" in candled.run(*check, "--tls-key=cert.pem", status=2).err
    web = Web(candled, "--tls-cert=cert.pem", "--tls-key=key.pem")
    trust = ssl.create_default_context(cafile=candled.folder / "cert.pem")
    web.open = lambda: http.client.HTTPSConnection("127.0.0.1", web.port, context=trust)
    assert web.url.startswith("https://")
    with web.subscribe("A") as stream:
        stream.next()
        web.write(GOOD * 10000)
        assert stream.bar("count") == (10000,)
        web.stop()


def test_a_reload_starts_http_and_changes_its_token(candled):
    web = Web(candled, "--config", candled.write("c.ini", ""), http=None)
    candled.write("c.ini", "http = 127.0.0.1:0\ntoken-file = token\n")
    candled.write("token", TOKEN)
    reload(web, 1)
    web.write(GOOD, headers=bearer(TOKEN))
    candled.write("c.ini", "http = 127.0.0.2:0\ntoken-file = token\n")
    candled.write("token", TOKEN[::-1])
    reload(web, 2)
    web.write(GOOD, 401, headers=bearer(TOKEN))
    web.write(GOOD, headers=bearer(TOKEN[::-1]))
    assert "a change of 'http' takes a restart" in web.log
    web.stop()


def test_a_port_that_is_taken_stops_the_start(candled):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        done = candled.run("serve", "--listen=127.0.0.1:0", "--http", address, status=1)
    assert f"http: listen on {address}" in done.err
