"""Runs two workers of recommender_service.py for simulated users. See docs/serving.md."""

import signal
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import httpx
import numpy as np

SERVICE = Path(__file__).with_name("recommender_service.py")
DIM, USERS, ITEMS = 6, 4000, 300
HOURS, TICK, VISITS = 6, 600, 300  # a tick is in seconds, and has this many visits
HOUR, SPLIT = 3600, 3600  # the candidate is fitted on what is settled by SPLIT
CATEGORIES = ["books", "films", "games"]


class Worker:
    """A process of the service, and a client for it."""

    def __init__(self, database: Path) -> None:
        self.database = database

    def __enter__(self) -> "Worker":
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.kill()

    def start(self) -> None:
        command = [sys.executable, SERVICE, self.database]
        self.client = httpx.Client(trust_env=False, timeout=60)  # loopback needs no proxy
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        try:
            self.client.base_url = self.process.stdout.readline().strip()
            if not self.client.base_url.port:
                raise RuntimeError("the worker did not start")
        except BaseException:
            self.kill()
            raise

    def kill(self) -> None:
        with self.process:
            self.process.kill()
        self.client.close()

    def post(self, path: str, body: Any = None) -> Any:
        return self.client.post(path, json=body).raise_for_status().json()


class World:
    """What the service does not know. Users share a part of their taste, and click late."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)
        common = np.array([0.2, 0.25, -0.2, 0.15, 0, 0])
        own = 0.08 * self.rng.normal(size=(USERS, DIM))
        self.tastes = {f"user-{i}": taste for i, taste in enumerate(common + own)}
        self.features: dict[str, list[float]] = {}
        self.clicks_due: dict[int, list[int]] = defaultdict(list)

    def item(self, name: str) -> dict[str, Any]:
        self.features[name] = [1, *self.rng.normal(size=DIM - 1) / np.sqrt(DIM - 1)]
        return {
            "item": name,
            "category": self.rng.choice(CATEGORIES),
            "in_stock": self.rng.random() < 0.9,
            "features": self.features[name],
        }

    def changes(self, hour: int) -> dict[str, Any]:
        """Return the first catalogue, or a change that adds, replaces and withdraws 20 items."""
        if hour == 0:
            return {"put": [self.item(f"item-{i}") for i in range(ITEMS)]}
        old = self.rng.choice(list(self.features), 40, replace=False).tolist()
        replaced, withdrawn = old[:20], old[20:]
        for name in withdrawn:
            del self.features[name]
        added = [f"item-{hour}-{i}" for i in range(20)]
        return {"put": [self.item(name) for name in added + replaced], "withdraw": withdrawn}

    def visits(self, count: int) -> list[dict[str, Any]]:
        users = self.rng.choice(list(self.tastes), count)
        wishes = self.rng.choice([None, *CATEGORIES], count)
        return [{"user": user, "category": wish} for user, wish in zip(users, wishes, strict=True)]

    def look(self, user: str, shown: dict[str, Any], now: int) -> bool:
        """Return whether the user will click. Some clicks take too long, and some come twice."""
        if self.rng.random() >= self.tastes[user] @ self.features[shown["item"]]:
            return False
        due = now + TICK * int(self.rng.exponential(1))
        self.clicks_due[due] += [shown["impression"]] * (2 if self.rng.random() < 0.05 else 1)
        return True


def serve_an_hour(world: World, workers: list[Worker], hour: int, answers: Counter[str]) -> float:
    """Return the share of the impressions that are clicked, sooner or later."""
    hits = []
    workers[hour % 2].post("/catalogue", world.changes(hour))
    for now in range(hour * HOUR, (hour + 1) * HOUR, TICK):
        for worker in workers:
            visits = world.visits(VISITS // len(workers))
            for visit, slate in zip(visits, worker.post("/slates", visits), strict=True):
                hits += [world.look(visit["user"], shown, now) for shown in slate]
        anyone = workers[world.rng.integers(len(workers))]
        answers.update(anyone.post("/clicks", world.clicks_due.pop(now, [])))
        anyone.post("/clock", {"now": now + TICK})
    return float(np.mean(hits))


def drive(workers: list[Worker]) -> None:
    world, answers = World(), Counter()
    for hour in range(HOURS):
        if hour % 2 == 0:
            workers[0].post("/snapshot")
        if hour == 3:
            workers[1].kill()
            workers[1].start()
            print("a worker was killed, and has restarted from a snapshot that is an hour old")
        print(f"hour {hour}: click rate {serve_an_hour(world, workers, hour, answers):.3f}")
    print("clicks:", ", ".join(f"{count:,} {answer}" for answer, count in answers.most_common()))

    first, second = (worker.post("/models", list(world.tastes)) for worker in workers)
    rows = [sum(model["rounds"] for model in models) for models in (first, second)]
    gap = np.abs(np.subtract([m["theta"] for m in first], [m["theta"] for m in second])).max()
    print(f"the workers have learned {rows[0]:,} and {rows[1]:,} rows, and differ by {gap:.0e}")

    verdict = workers[1].post("/verdict", {"split": SPLIT})
    low, high = verdict["lift_interval"]
    print(f"clicks a slate: {verdict['logged']:.2f} logged, {verdict['value']:.2f} with a prior")
    finding = "better" if low > 0 else "worse" if high < 0 else "not shown to differ"
    print(f"lift {low:+.2f} to {high:+.2f}: the candidate is {finding}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder) / "service.db"
        with Worker(database) as first, Worker(database) as second:
            drive([first, second])


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so SIGTERM stops the workers too
    main()
