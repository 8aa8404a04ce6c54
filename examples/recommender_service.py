"""One worker of a recommender service: `python recommender_service.py DATABASE [PORT]`.

Any number of workers share one SQLite file, and a request is one transaction. An impression is
settled when the clock reaches its deadline, as a click if one has come by then. The clock never
goes back, so a policy's place in the log is one number: the time up to which it has learned.
A scheduler posts the time to /clock, and now and then asks for a /snapshot. recommender.py runs it.
"""

import io
import json
import socket
import sqlite3
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from itertools import groupby
from typing import Annotated, Any

import numpy as np
import uvicorn
from fastapi import Body, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field

import linucb

DIM, SLATE, POOL = 6, 4, 20  # the first feature is the intercept
TIME_OUT = 1800  # the seconds for which a click counts
SETTINGS = {"alpha": 0.3, "epsilon": 0.3, "ties": "random"}  # workers must not share a seed
PRIOR_ROWS = 100  # of a user's own, that the candidate's prior is worth

# A row of `items` is one version of an item. It is never deleted, and its features never change.
SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS state AS SELECT 0 AS now, 0 AS edition;
CREATE TABLE IF NOT EXISTS items (
    version INTEGER PRIMARY KEY, item TEXT, category TEXT, in_stock, features, live DEFAULT 1);
CREATE TABLE IF NOT EXISTS slates (slate INTEGER PRIMARY KEY, user TEXT, deadline, pool);
CREATE TABLE IF NOT EXISTS impressions (
    impression INTEGER PRIMARY KEY, slate INTEGER, version INTEGER, chance, clicked DEFAULT 0);
CREATE TABLE IF NOT EXISTS snapshot (id INTEGER PRIMARY KEY, learned_until, policy);
CREATE UNIQUE INDEX IF NOT EXISTS live_items ON items (item) WHERE live;
CREATE INDEX IF NOT EXISTS slates_by_user ON slates (user);
CREATE INDEX IF NOT EXISTS slates_by_deadline ON slates (deadline);
CREATE INDEX IF NOT EXISTS impressions_by_slate ON impressions (slate);
CREATE VIEW IF NOT EXISTS log AS
    SELECT * FROM slates JOIN impressions USING (slate) JOIN items USING (version);
COMMIT;
"""

Name = Annotated[str, Field(min_length=1, max_length=100)]
Count = Annotated[int, Field(ge=0, lt=2**62)]
Feature = Annotated[float, Field(ge=-10, le=10)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Item(Strict):
    item: Name
    category: Name
    in_stock: bool = True
    features: Annotated[list[Feature], Field(min_length=DIM, max_length=DIM)]


class Changes(Strict):
    put: list[Item] = []  # an item that is known is replaced
    withdraw: list[Name] = []


class Visit(Strict):
    user: Name
    category: Name | None = None


class Catalogue:
    """The items that are live in one edition."""

    def __init__(self, db: sqlite3.Connection, edition: int) -> None:
        rows = db.execute("SELECT * FROM items WHERE live").fetchall()
        self.edition = edition
        self.versions = {row["item"]: row["version"] for row in rows}
        self.arms = linucb.ArmSet(features_of(rows), ids=list(self.versions))
        self.in_stock = np.array([row["in_stock"] for row in rows], dtype=bool)
        self.categories = np.array([row["category"] for row in rows], dtype=object)

    def on_offer(self, category: str | None) -> np.ndarray:
        if category is None:
            return self.in_stock
        return self.in_stock & (self.categories == category)


class Worker:
    """The requests' handlers. Each uses the database and the policy in one transaction."""

    def __init__(self, database: str) -> None:
        self.lock = threading.Lock()
        self.db = sqlite3.connect(database, 60, isolation_level=None, check_same_thread=False)
        self.db.row_factory = sqlite3.Row
        self.db.executescript(SCHEMA)
        self.catalogue = Catalogue(self.db, edition=-1)
        self.policy, self.learned_until = linucb.VectorLinUCB(DIM, ridge=5, **SETTINGS), 0
        if saved := self.db.execute("SELECT * FROM snapshot").fetchone():
            self.policy = linucb.load(io.BytesIO(saved["policy"]))
            self.learned_until = saved["learned_until"]

    @contextmanager
    def transaction(self) -> Iterator[int]:
        """Shut out other threads and workers, catch up with what is committed, and yield the time.

        The policy learns before the request writes anything, so a rollback never concerns it.
        """
        with self.lock, self.db:
            self.db.execute("BEGIN IMMEDIATE")
            now, edition = self.db.execute("SELECT now, edition FROM state").fetchone()
            if edition != self.catalogue.edition:
                self.catalogue = Catalogue(self.db, edition)
            learn(self.policy, self.settled(self.learned_until, now))
            self.learned_until = now
            yield now

    def settled(self, after: int, until: int) -> list[sqlite3.Row]:
        query = "SELECT * FROM log WHERE deadline > ? AND deadline <= ? ORDER BY impression"
        return self.db.execute(query, (after, until)).fetchall()

    def clock(self, now: Annotated[Count, Body(embed=True)]) -> None:
        """Move the clock on to `now`, in seconds. An earlier time changes nothing."""
        with self.transaction():
            self.db.execute("UPDATE state SET now = max(now, ?)", (now,))

    def change_catalogue(self, changes: Changes) -> None:
        """Add, replace and withdraw items: all of them, or none."""
        names = [item.item for item in changes.put] + changes.withdraw
        if len(set(names)) < len(names):
            raise HTTPException(422, "an item is named twice")
        with self.transaction():
            if unknown := [name for name in changes.withdraw if name not in self.catalogue.arms]:
                raise HTTPException(404, f"unknown items: {unknown}")
            for name in names:
                self.db.execute("UPDATE items SET live = 0 WHERE item = ? AND live", (name,))
            for item in changes.put:
                self.db.execute(
                    "INSERT INTO items (item, category, in_stock, features) VALUES (?, ?, ?, ?)",
                    (item.item, item.category, item.in_stock, json.dumps(item.features)),
                )
            self.db.execute("UPDATE state SET edition = edition + 1")

    def recommend(self, visits: list[Visit]) -> list[list[dict[str, Any]]]:
        """Return a slate for each visit. It is short if too few items pass the filters."""
        with self.transaction() as now:
            return [self.show_slate(visit, now + TIME_OUT) for visit in visits]

    def show_slate(self, visit: Visit, deadline: int) -> list[dict[str, Any]]:
        user, arms, versions = visit.user, self.catalogue.arms, self.catalogue.versions
        seen = [item for (item,) in self.db.execute("SELECT item FROM log WHERE user = ?", (user,))]
        offer = self.catalogue.on_offer(visit.category)
        pool = self.policy.top_k(arms, POOL, available=offer, exclude=seen, epsilon=0, members=user)
        items, chances = self.policy.choose(arms, k=SLATE, among=pool, members=user)

        slate = self.db.execute(
            "INSERT INTO slates (user, deadline, pool) VALUES (?, ?, ?)",
            (user, deadline, json.dumps([versions[item] for item in pool])),
        ).lastrowid
        shown = []
        for item, chance in zip(items.tolist(), chances, strict=True):
            impression = self.db.execute(
                "INSERT INTO impressions (slate, version, chance) VALUES (?, ?, ?)",
                (slate, versions[item], chance),
            ).lastrowid
            shown.append({"impression": impression, "item": item})
        return shown

    def click(self, impressions: list[Count]) -> list[str]:
        """Say of each click whether it is "counted", "repeated" or "late". A retry is safe."""
        with self.transaction() as now:
            return [self.count_click(impression, now) for impression in impressions]

    def count_click(self, impression: int, now: int) -> str:
        row = self.db.execute("SELECT * FROM log WHERE impression = ?", (impression,)).fetchone()
        if row is None:
            raise HTTPException(404, f"unknown impression: {impression}")
        if row["clicked"]:
            return "repeated"
        if row["deadline"] <= now:
            return "late"
        self.db.execute("UPDATE impressions SET clicked = 1 WHERE impression = ?", (impression,))
        return "counted"

    def snapshot(self) -> None:
        """Store the policy in one row with its place in the log, so that a restart is short."""
        with self.transaction() as now, io.BytesIO() as file:
            self.policy.save(file)
            self.db.execute("REPLACE INTO snapshot VALUES (1, ?, ?)", (now, file.getvalue()))

    def models(self, users: list[Name]) -> list[dict[str, Any]]:
        """Return what this worker has learned of each user."""
        with self.transaction():
            models = [self.policy[user] for user in users]
        return [{"rounds": model.rounds, "theta": model.theta.tolist()} for model in models]

    def verdict(self, split: Annotated[Count, Body(embed=True)]) -> dict[str, Any]:
        """Fit the candidate on what was settled by `split`, and judge it on what was shown since.

        A slate that is not yet settled is left out, as its clicks may still come.
        """
        with self.transaction() as now:
            earlier, later = self.settled(0, split), self.settled(split + TIME_OUT - 1, now)
            items = self.db.execute("SELECT * FROM items").fetchall()
        if not earlier or not later:
            raise HTTPException(409, "the log needs settled impressions on both sides of the split")
        try:
            return asdict(judge(fit_candidate(earlier), later, items))
        except linucb.LogError as error:
            raise HTTPException(409, str(error)) from error


def features_of(rows: list[sqlite3.Row]) -> np.ndarray:
    return np.reshape([json.loads(row["features"]) for row in rows], (-1, DIM))


def learn(policy: linucb.VectorLinUCB, rows: list[sqlite3.Row]) -> None:
    clicks, users = [row["clicked"] for row in rows], [row["user"] for row in rows]
    policy.update(features_of(rows), clicks, members=users)


def fit_candidate(rows: list[sqlite3.Row]) -> linucb.VectorLinUCB:
    """Return a policy that explores as the service's does, but has a prior from all the users."""
    population = linucb.LinUCB(DIM, ridge=1)
    population.update(features_of(rows), [row["clicked"] for row in rows])
    precision = population.gram * (PRIOR_ROWS / population.rounds) + np.eye(DIM)
    candidate = linucb.VectorLinUCB(
        DIM, prior_mean=population.theta, prior_precision=precision, **SETTINGS
    )
    learn(candidate, rows)
    return candidate


def judge(
    candidate: linucb.VectorLinUCB, rows: list[sqlite3.Row], items: list[sqlite3.Row]
) -> linucb.EvaluationResult:
    """Estimate the clicks of a slate. Each version is an arm, so a replaced item keeps its past."""
    arms = linucb.ArmSet(features_of(items), ids=[item["version"] for item in items])
    slates = [list(places) for _, places in groupby(rows, key=lambda row: row["slate"])]
    shown, clicks, chances = (table(slates, name) for name in ("version", "clicked", "chance"))
    pools = [json.loads(slate[0]["pool"]) for slate in slates]
    users = [slate[0]["user"] for slate in slates]
    return linucb.evaluate(
        candidate, None, shown, clicks, chances, arms=arms, among=pools, members=users
    )


def table(slates: list[list[sqlite3.Row]], column: str) -> list[list[float]]:
    """Return a column with a row for each slate. A chance of 0 marks a short slate's padding."""
    return [[row[column] for row in slate] + [0] * (SLATE - len(slate)) for slate in slates]


def refuse(request: Request, error: RequestValidationError) -> JSONResponse:
    """Answer a malformed request. FastAPI's own answer repeats the input, and fails on a NaN."""
    faults = [f"{fault['loc']}: {fault['msg']}" for fault in error.errors()]
    return JSONResponse({"detail": faults}, status_code=422)


def main(database: str, port: str = "0") -> None:
    worker = Worker(database)
    app = FastAPI(exception_handlers={RequestValidationError: refuse})
    app.post("/clock")(worker.clock)
    app.post("/catalogue")(worker.change_catalogue)
    app.post("/slates")(worker.recommend)
    app.post("/clicks")(worker.click)
    app.post("/snapshot")(worker.snapshot)
    app.post("/models")(worker.models)
    app.post("/verdict")(worker.verdict)

    # Port 0 is any free port. The socket listens before its address is printed.
    listener = socket.create_server(("127.0.0.1", int(port)))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    config = uvicorn.Config(app, log_level="warning", timeout_keep_alive=60)
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    main(*sys.argv[1:])
