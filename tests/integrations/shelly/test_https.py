"""A Shelly that speaks only HTTPS, with a certificate of its own."""

import hashlib
import ssl
import subprocess

import pytest
from aiohttp import web

from hub.errors import Refusal
from integrations.simulator import Relay
from integrations.simulator.as_shelly import ShellyServer
from tests.support.lan import SECRET
from tests.support.mosquitto import until


def certify(server, folder):
    """Give it a new certificate, and return the SHA-256 of that."""
    key, certificate = folder / "shelly.key", folder / "shelly.crt"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=shelly"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.tls.load_cert_chain(certificate, key)
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate.read_text())).hexdigest()


@pytest.fixture
async def shelly(lan):
    server = ShellyServer([Relay(lan.house, "relay")], SECRET)
    server.fingerprint = certify(server, lan.directory)
    await lan.start()
    return await lan.serve(server)


async def adopt(lan, address):
    return await lan.ask("discovery.adopt", plugin="shelly", address=address, secret=SECRET)


async def redirecting_to(lan, location):
    """The address of a plain port that only redirects."""

    async def redirect(request):
        return web.Response(status=307, headers={"Location": location})

    runner = web.ServerRunner(web.Server(redirect))
    await runner.setup()
    lan.servers.push_async_callback(runner.cleanup)
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return f"127.0.0.1:{runner.addresses[0][1]}"


@pytest.mark.parametrize("given", ["https", "bare", "redirect"])
async def test_its_certificate_is_pinned_at_adoption(lan, shelly, given):
    secure = f"https://{shelly.address}"
    typed = {"https": secure, "bare": shelly.address, "redirect": await redirecting_to(lan, f"{secure}/shelly")}
    assert (await adopt(lan, typed[given]))["address"] == secure
    assert f'certificate = "{shelly.fingerprint}"' in (lan.directory / "engine.toml").read_text()
    await lan.restart(down_for=0)
    await lan.shows("relay.on", False)


async def test_a_redirect_to_another_host_is_refused(lan, shelly):
    with pytest.raises(Refusal, match="redirects"):
        await adopt(lan, await redirecting_to(lan, f"https://localhost:{shelly.port}/shelly"))
    assert not shelly.requests


async def test_another_certificate_is_sent_nothing_until_the_shelly_is_adopted_again(lan, shelly):
    await adopt(lan, shelly.address)
    await shelly.stop()
    certify(shelly, lan.directory)
    shelly.requests.clear()
    await shelly.start()
    await until(lambda: "engine discover adopt relay" in (lan.problem("shelly") or ""), 30)
    assert not shelly.requests
    assert (await adopt(lan, f"https://{shelly.address}"))["state"] == "connected"


async def test_one_with_no_password_is_followed_to_where_its_certificate_is(lan, shelly):
    shelly.password = None
    await adopt(lan, shelly.address)
    await shelly.stop()
    await lan.shows("relay.on", None)
    shelly.port = 0
    await shelly.start()
    lan.announce(shelly)
    await lan.shows("relay.on", False)
