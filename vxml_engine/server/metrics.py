"""Prometheus metrics. A label's values are the operator's or the platform's, never a caller's."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    Metric,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from vxml_engine.interpreter.trace import AudioFailed, Fetched, Heard, Thrown, TraceEvent, TransferEnded
from vxml_engine.server.apps import version_of
from vxml_engine.server.call import Call
from vxml_engine.server.calls import Observer

if TYPE_CHECKING:
    from vxml_engine.server.server import Server

ERRORS = ("badfetch", "connection", "internal", "noauthorization", "noresource", "semantic", "unsupported")
"""An app may compute an event's name, so only these kinds are told apart."""


class Metrics(Observer, Collector):
    def __init__(self, server: Server) -> None:
        self._server = server
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self._calls = self._counter("calls", "Calls that have ended.", "protocol", "reason")
        self._inputs = self._counter("inputs", "Callers' turns.", "mode", "result")
        self._errors = self._counter("errors", "Error events thrown, caught or not.", "kind")
        self._fallbacks = self._counter("audio_fallbacks", "Audio files that could not be played.")
        self._fetch_errors = self._counter("fetch_errors", "Fetches that failed.", "error")
        self._transfers = self._counter("transfers", "Transfers that have ended.", "outcome")
        self._durations = self._histogram(
            "call_duration_seconds", "Calls.", 5, 15, 30, 60, 120, 300, 600, 1800
        )
        self._fetches = self._histogram(
            "fetch_duration_seconds",
            "Fetches that missed the cache.",
            0.01,
            0.05,
            0.1,
            0.25,
            0.5,
            1,
            2.5,
            5,
            10,
        )
        self._confidences = self._histogram(
            "speech_confidence", "Spoken turns.", 0.2, 0.4, 0.5, 0.6, 0.8, 0.9
        )

    def began(self, call: Call) -> None:
        self._fallbacks.labels(_app(call))  # So that the first one is an increase.

    def traced(self, call: Call, event: TraceEvent) -> None:
        match event:
            case Heard():
                self._inputs.labels(_app(call), event.mode or "none", event.result).inc()
                if (
                    event.mode == "voice"
                    and event.confidence is not None
                    and call.connection.protocol != "text"
                ):
                    self._confidences.labels(_app(call)).observe(event.confidence)
            case Fetched():
                if event.error:
                    self._fetch_errors.labels(_app(call), event.error).inc()
                if not event.cached:
                    self._fetches.labels(_app(call)).observe(event.seconds)
            case AudioFailed():
                self._fallbacks.labels(_app(call)).inc()
            case Thrown() if event.name.startswith("error."):
                kind = event.name.split(".")[1]
                self._errors.labels(_app(call), kind if kind in ERRORS else "other").inc()
            case TransferEnded():
                self._transfers.labels(_app(call), event.outcome).inc()

    def finished(self, call: Call, reason: str) -> None:
        self._calls.labels(_app(call), call.connection.protocol, reason).inc()
        self._durations.labels(_app(call)).observe(time.time() - call.started)

    def collect(self) -> Iterator[Metric]:
        server, records = self._server, self._server.recorder.status()
        gauges = {
            "ready": ("1 while calls can be taken.", server.status == "ok"),
            "calls_live": ("Calls under way.", len(server.calls.live)),
            "calls_capacity": ("The most calls that may be under way.", server.config.capacity),
            "database_reachable": ("1 while records can be stored.", records.reachable),
            "records_waiting_bytes": (
                "Records on the local disk, waiting for the database.",
                records.waiting,
            ),
        }
        for name, (meaning, value) in gauges.items():
            yield GaugeMetricFamily(f"vxml_{name}", meaning, value)
        yield CounterMetricFamily(
            "vxml_calls_refused", "Calls refused for want of capacity.", server.calls.refused
        )
        yield CounterMetricFamily("vxml_records_dropped", "Records lost for want of room.", records.dropped)
        restarts = CounterMetricFamily("vxml_worker_restarts", "Workers that were replaced.", labels=["kind"])
        cpu = GaugeMetricFamily(
            "vxml_worker_cpu_ratio", "The busiest worker's share of a core.", labels=["kind"]
        )
        tasks = GaugeMetricFamily("vxml_tasks", "Tasks of the event loops.", labels=["kind"])
        tasks.add_metric(["main"], len(asyncio.all_tasks(server.loop)))
        for pool in (*server.pools.values(), server.tools.pool, server.gateway.pool):
            restarts.add_metric([pool.name], sum(worker.restarts for worker in pool.workers))
            cpu.add_metric([pool.name], max(worker.cpu for worker in pool.workers))
            tasks.add_metric([pool.name], sum(worker.tasks for worker in pool.workers))
        yield from (restarts, cpu, tasks)
        versions = GaugeMetricFamily(
            "vxml_app_version", "The version served; 0 if not deployed.", labels=["app"]
        )
        for app in list(server.apps.values()):
            versions.add_metric([app.name], version_of(app) or 0)
        yield versions

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"vxml_{name}", meaning, ["app", *labels], registry=self.registry)

    def _histogram(self, name: str, meaning: str, *buckets: float) -> Histogram:
        return Histogram(f"vxml_{name}", meaning, ["app"], registry=self.registry, buckets=buckets)


def _app(call: Call) -> str:
    return call.app.name if call.app else ""
