"""The machines that a plan is meant for."""

from __future__ import annotations

from typing import Any

from sporeling import _checks

_LARGEST = 1e30


class Cluster:
    """Machines as the cost model sees them. Every figure is one rank's, and rates are per second.

    `flops` is what a matrix product sustains. `memory` is in bytes, and `memory_bandwidth` is the
    rate at which operators read and write it. Ranks with neighbouring numbers share a host,
    `ranks_per_host` to each. A rank sends `host_bandwidth` bytes within its host and `bandwidth`
    bytes to other hosts, and a message takes `latency` seconds to start.
    """

    flops: float
    memory: int
    memory_bandwidth: float
    bandwidth: float
    host_bandwidth: float
    latency: float
    ranks_per_host: int

    def __init__(
        self,
        *,
        flops: float = 100e12,
        memory: float = 16 * 2**30,
        memory_bandwidth: float = 900e9,
        bandwidth: float = 12.5e9,
        host_bandwidth: float = 150e9,
        latency: float = 5e-6,
        ranks_per_host: int = 8,
    ) -> None:
        def rate(name: str, value: float) -> float:
            return float(_checks.number("Cluster", name, value, 1, _LARGEST))

        vars(self).update(
            flops=rate("flops", flops),
            memory=int(_checks.number("Cluster", "memory", memory, 1, 2**62)),
            memory_bandwidth=rate("memory_bandwidth", memory_bandwidth),
            bandwidth=rate("bandwidth", bandwidth),
            host_bandwidth=rate("host_bandwidth", host_bandwidth),
            latency=float(_checks.number("Cluster", "latency", latency, 0, _LARGEST)),
            ranks_per_host=_checks.integer("Cluster", "ranks_per_host", ranks_per_host, 1, 2**20),
        )

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A Cluster cannot be changed. Make a new one.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Cluster) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        def figure(value: float) -> str:
            return f"{value:g}" if float(f"{value:g}") == value and value >= 1e6 else repr(value)

        return f"Cluster({', '.join(f'{k}={figure(v)}' for k, v in vars(self).items())})"
