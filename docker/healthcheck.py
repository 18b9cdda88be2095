"""Exit with 0 if the server that this configuration file and the environment describe can take calls."""

import ssl
import sys
from http.client import HTTPConnection, HTTPSConnection

from vxml_engine.server.config import load_config
from vxml_engine.sip.uri import split_host

settings = load_config(sys.argv[1]).http
host, port = split_host(settings.listen)
host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
if settings.certificate:  # It bears the public name, and nothing secret is sent.
    server = HTTPSConnection(host, port, timeout=5, context=ssl._create_unverified_context())
else:
    server = HTTPConnection(host, port, timeout=5)
try:
    server.request("GET", "/healthz")
    response = server.getresponse()
except OSError as error:
    sys.exit(f"{settings.listen}: {error}")
print(response.read().decode())
sys.exit(response.status != 200)
