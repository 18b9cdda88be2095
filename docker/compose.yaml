# One node, with SQLite. docs/scaling.md says what to put in docker/.env.
services:
  node:
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: node
    # RTP takes thousands of UDP ports, which Docker cannot publish one by one.
    network_mode: host
    environment:
      VXML_SIP__LISTEN: ${ADDRESS:?set it to the IP address that callers reach}:${SIP_PORT:-5060}
      VXML_SIP__PEERS: '["${CALLERS:?set it to the network that may call, such as 198.51.100.0/28}"]'
      VXML_HTTP__LISTEN: ${HTTP_ADDRESS:-127.0.0.1}:${HTTP_PORT:-8080}
      VXML_HTTP__ADMIN_TOKEN: ${ADMIN_TOKEN:?make one with openssl rand -hex 32}
    volumes:
      - ./vxml.toml:/vxml/vxml.toml:ro
      - data:/vxml/data
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ulimits:
      nofile: 65536
    init: true
    restart: unless-stopped
    stop_grace_period: 11m

volumes:
  data:
