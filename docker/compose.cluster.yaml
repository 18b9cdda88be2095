# Two nodes behind Kamailio, sharing PostgreSQL. docs/scaling.md says what to put in docker/.env.
x-confined: &confined
  # RTP takes thousands of UDP ports, which Docker cannot publish one by one.
  network_mode: host
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  restart: unless-stopped

x-node: &node
  <<: *confined
  build:
    context: ..
    dockerfile: docker/Dockerfile
    target: node
  ulimits:
    nofile: 65536
  stop_grace_period: 11m
  depends_on:
    database:
      condition: service_healthy

x-node-settings: &node-settings
  VXML_SIP__PEERS: '["${ADDRESS:?set it to the IP address that callers reach}"]'
  VXML_HTTP__ADMIN_TOKEN: ${ADMIN_TOKEN:?make one with openssl rand -hex 32}
  VXML_RECORDS__URL: postgresql://vxml@127.0.0.1:${DATABASE_PORT:-5432}/vxml
  PGPASSWORD: ${DATABASE_PASSWORD:?make one with openssl rand -hex 32}

services:
  dispatcher:
    <<: *confined
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: dispatcher
    environment:
      LISTEN: ${ADDRESS}:${SIP_PORT:-5060}
      CALLERS: ${CALLERS:?set it to the network that may call, such as 198.51.100.0/28}
      NODES: ${ADDRESS}:${NODE1_SIP_PORT:-5062} ${ADDRESS}:${NODE2_SIP_PORT:-5064}

  node1:
    <<: *node
    environment:
      <<: *node-settings
      VXML_NODE: node1
      VXML_SIP__LISTEN: ${ADDRESS}:${NODE1_SIP_PORT:-5062}
      VXML_HTTP__LISTEN: ${HTTP_ADDRESS:-127.0.0.1}:${NODE1_HTTP_PORT:-8080}
    volumes:
      - ./vxml.toml:/vxml/vxml.toml:ro
      - node1:/vxml/data

  node2:
    <<: *node
    environment:
      <<: *node-settings
      VXML_NODE: node2
      VXML_SIP__LISTEN: ${ADDRESS}:${NODE2_SIP_PORT:-5064}
      VXML_HTTP__LISTEN: ${HTTP_ADDRESS:-127.0.0.1}:${NODE2_HTTP_PORT:-8081}
    volumes:
      - ./vxml.toml:/vxml/vxml.toml:ro
      - node2:/vxml/data

  # Not on the host's network, where this image would let any local user in without a password.
  database:
    image: postgres:15-bookworm
    ports: ["127.0.0.1:${DATABASE_PORT:-5432}:5432"]
    environment:
      POSTGRES_USER: vxml
      POSTGRES_DB: vxml
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=vxml]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

volumes:
  node1:
  node2:
  database:
