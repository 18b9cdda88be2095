#!/bin/sh
# Runs Kamailio on LISTEN (host:port), for CALLERS (networks, with commas) and NODES (host:port, with spaces).
set -eu
: "${LISTEN:?}" "${CALLERS:?}" "${NODES:?}"
run="${TMPDIR:-/tmp}/kamailio"
mkdir -p "$run"
for node in $NODES; do echo "1 sip:$node"; done >"$run/nodes"
exec kamailio -DD -E -f "$(dirname "$0")/kamailio.cfg" -Y "$run" -w "$run" -m "${MEGABYTES:-512}" \
  -l "udp:$LISTEN" -l "tcp:$LISTEN" -A "NODE_LIST=\"$run/nodes\"" -A "CALLERS=\"$CALLERS\""
