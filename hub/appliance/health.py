"""Whether the hub in a slot on trial is fit to stay."""

import http.client
import ssl
import sys
from pathlib import Path

from hub.places import SERVICE_DIR, SETTINGS_NAME
from hub.settings import load_settings

ANSWER_SECONDS = 60


def probe(hub_dir: Path) -> str | None:
    """What is wrong, if anything. The page must be shown, as the next update comes in through it."""
    web = load_settings(hub_dir / SETTINGS_NAME).web
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(web.host, web.host)
    for path in "/healthz", "/login":
        connection = http.client.HTTPConnection(host, web.port, ANSWER_SECONDS)
        if web.certificate_file:  # it is for the hub's name, and nothing secret is sent
            unchecked = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            unchecked.check_hostname = False
            unchecked.verify_mode = ssl.CERT_NONE
            connection = http.client.HTTPSConnection(host, web.port, timeout=ANSWER_SECONDS, context=unchecked)
        try:
            connection.request("GET", path)
            if (status := connection.getresponse().status) >= 400:
                return f"{path} answers {status}"
        except (OSError, http.client.HTTPException) as error:
            return f"{path} does not answer: {error}"
        finally:
            connection.close()
    return None


if __name__ == "__main__":
    sys.exit(probe(SERVICE_DIR))
