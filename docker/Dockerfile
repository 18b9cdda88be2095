# From the top of the checkout: docker build --file docker/Dockerfile --tag vxml-engine .

FROM debian:bookworm-slim AS dispatcher
# Debian keeps one version of a package, so a pin would only break the build at its next fix.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install --yes --no-install-recommends kamailio && rm -rf /var/lib/apt/lists/*
COPY docker/kamailio /vxml/kamailio
USER 10001:10001
CMD ["sh", "/vxml/kamailio/start.sh"]

FROM python:3.11-slim-bookworm AS build
ARG EXTRAS="--extra=postgresql"
ARG CATALOGUE="https://alphacephei.com/vosk/models/model-list.json"
ENV UV_PROJECT_ENVIRONMENT=/vxml/venv UV_PYTHON_DOWNLOADS=never
RUN pip install --no-cache-dir uv==0.14.0
WORKDIR /vxml/source
COPY pyproject.toml uv.lock README.md LICENSE ./
COPY grammars grammars
COPY vxml_engine vxml_engine
# hadolint ignore=SC2086
RUN uv sync --locked --no-dev --no-editable $EXTRAS
# hadolint ignore=DL3059
RUN /vxml/venv/bin/vxml models pull en-US --models /vxml/models --catalogue "$CATALOGUE"

FROM python:3.11-slim-bookworm AS node
# Vosk's library needs libatomic on some processors.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install --yes --no-install-recommends libatomic1 && rm -rf /var/lib/apt/lists/* \
    && useradd --no-log-init --uid 10001 --user-group --home-dir /vxml/data vxml \
    && mkdir /vxml && install --directory --owner vxml --group vxml --mode 700 /vxml/data
COPY --from=build /vxml/venv /vxml/venv
COPY --from=build /vxml/models /vxml/models
COPY docker/vxml.toml docker/healthcheck.py /vxml/
ENV PATH=/vxml/venv/bin:$PATH VXML_DATA=/vxml/data VXML_MODELS=/vxml/models
USER 10001:10001
VOLUME /vxml/data
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s CMD ["python", "/vxml/healthcheck.py", "/vxml/vxml.toml"]
ENTRYPOINT ["vxml"]
CMD ["serve", "--config", "/vxml/vxml.toml"]
