"""The recommender service keeps its promises through kills, and the router shows what it claims."""

import json
import os
import re
import runpy
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import linucb
from support import ROOT

httpx = pytest.importorskip("httpx")
Worker = runpy.run_path(str(ROOT / "examples" / "recommender.py"))["Worker"]
DIM, SLATE, POOL, TIME_OUT = 6, 4, 20, 1800
USERS = [f"u{i}" for i in range(12)]


def run(script, **environment):
    command = [sys.executable, ROOT / "examples" / script]
    environment = os.environ | environment
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, env=environment)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    return done.stdout


def decimals(text):
    return [float(number) for number in re.findall(r"-?\d\.\d+", text)]


def item(name, **fields):
    return {"item": name, "category": "books", "features": [1.0] * DIM} | fields


def query(worker, sql):
    with closing(sqlite3.connect(worker.database)) as db, db:
        return db.execute(sql).fetchall()


def dump(worker):
    with closing(sqlite3.connect(worker.database)) as db:
        return list(db.iterdump())


@pytest.fixture
def first(tmp_path):
    with Worker(tmp_path / "service.db") as worker:
        yield worker


@pytest.fixture
def second(first):
    with Worker(first.database) as worker:
        yield worker


class Ledger:
    """Sends requests, and works out from them alone what the service must have learned."""

    def __init__(self, rng):
        self.rng, self.now, self.features, self.rows = rng, 0, {}, {}

    def put(self, worker, names):
        self.features |= {name: self.rng.uniform(-1, 1, DIM).tolist() for name in names}
        put = [item(name, features=self.features[name]) for name in names]
        worker.post("/catalogue", {"put": put})

    def show(self, worker):
        slates = worker.post("/slates", [{"user": user} for user in USERS])
        for user, slate in zip(USERS, slates, strict=True):
            assert len(slate) == SLATE
            for shown in slate:
                assert shown["impression"] not in self.rows
                row = {"user": user, "x": self.features[shown["item"]], "click": 0}
                self.rows[shown["impression"]] = row | {"deadline": self.now + TIME_OUT}

    def click(self, worker):
        """Click at random on all that was ever shown, so that some clicks are late or repeated."""
        impressions = self.rng.choice(list(self.rows), 40).tolist()
        answers = worker.post("/clicks", impressions)
        for impression, answer in zip(impressions, answers, strict=True):
            row = self.rows[impression]
            in_time = self.now < row["deadline"]
            assert answer == ("repeated" if row["click"] else "counted" if in_time else "late")
            row["click"] |= in_time

    def wait(self, worker, seconds):
        self.now += seconds
        worker.post("/clock", {"now": self.now})

    def check(self, worker):
        models = worker.post("/models", USERS)
        for user, model in zip(USERS, models, strict=True):
            expected = linucb.LinUCB(DIM, ridge=5)
            for row in self.rows.values():
                if row["user"] == user and row["deadline"] <= self.now:
                    expected.update(row["x"], row["click"])
            assert model["rounds"] == expected.rounds
            np.testing.assert_allclose(model["theta"], expected.theta, atol=1e-9)


@pytest.fixture
def ledger(first, rng):
    ledger = Ledger(rng)
    ledger.put(first, [f"i{i}" for i in range(200)])
    return ledger


def kill_before_commit(worker, path, body):
    """Kill a worker inside a request that has begun to write. A reader holds its commit back."""
    journal = Path(f"{worker.database}-journal")
    assert not journal.exists()
    with ThreadPoolExecutor() as pool, closing(sqlite3.connect(worker.database)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM state").fetchall()
        request = pool.submit(worker.post, path, body)
        while not journal.exists() and not request.done():
            time.sleep(0.01)
        worker.process.kill()
        worker.process.wait()
        assert isinstance(request.exception(), httpx.TransportError)
    worker.kill()


def test_each_click_is_learned_once_by_both_workers_through_kills(first, second, ledger):
    for turn, path in enumerate(["/slates", "/clicks", "/snapshot", "/clock"]):
        victim, survivor = (first, second) if turn % 2 else (second, first)
        ledger.show(victim)
        ledger.click(survivor)
        ledger.put(survivor, [f"i{i}" for i in range(turn % 2, 200, 2)])  # some are awaiting clicks
        ledger.wait(victim, 900)
        if turn in (1, 2):
            victim.post("/snapshot")
        ledger.show(survivor)
        ledger.click(victim)
        ledger.wait(survivor, 900)

        # A request that is killed has no effect, so the ledger is not told of it.
        bodies = {
            "/slates": [{"user": user} for user in USERS],
            "/clicks": list(ledger.rows),
            "/clock": {"now": ledger.now + TIME_OUT},
        }
        kill_before_commit(victim, path, bodies.get(path))
        ledger.click(survivor)
        victim.start()
        ledger.check(victim)
        ledger.check(survivor)
    assert sum(row["click"] for row in ledger.rows.values()) > 50


def test_a_restart_reads_only_what_was_settled_after_the_snapshot(first, ledger):
    for _ in range(2):
        first.post("/snapshot")
        ledger.show(first)
        ledger.click(first)
        ledger.wait(first, TIME_OUT)
    first.kill()
    query(first, f"DELETE FROM slates WHERE deadline <= {TIME_OUT}")
    first.start()
    ledger.check(first)


def test_threads_do_not_learn_the_same_rows(first, ledger):
    for _ in range(4):
        for _ in range(5):
            ledger.show(first)
        ledger.click(first)
        ledger.wait(first, TIME_OUT)
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(ledger.check, [first] * 8))


def test_a_click_counts_once_and_only_before_the_time_out(first):
    first.post("/catalogue", {"put": [item("a"), item("b")]})
    (slate,) = first.post("/slates", [{"user": "u"}])
    early, late = (shown["impression"] for shown in slate)
    first.post("/catalogue", {"withdraw": ["a", "b"]})
    first.post("/clock", {"now": TIME_OUT - 1})
    assert first.post("/clicks", [early, early]) == ["counted", "repeated"]
    assert first.post("/models", ["u"])[0]["rounds"] == 0

    first.post("/clock", {"now": TIME_OUT})
    first.post("/clock", {"now": 0})
    assert first.post("/clicks", [early, late]) == ["repeated", "late"]
    (model,) = first.post("/models", ["u"])
    assert model == {"rounds": 2, "theta": pytest.approx([1 / (5 + 2 * DIM)] * DIM)}


def test_the_filters_and_the_log(first, second):
    def show(worker, user, category=None):
        (slate,) = worker.post("/slates", [{"user": user, "category": category}])
        return [shown["item"] for shown in slate]

    assert show(second, "u") == []
    books = [f"book {i}" for i in range(6)]
    films = [item(f"film {i}", category="films") for i in range(30)]
    put = [*map(item, books), item("sold out", in_stock=False), item("gone"), *films]
    first.post("/catalogue", {"put": put})
    first.post("/catalogue", {"withdraw": ["gone"]})

    slates = [show(worker, "u", "books") for worker in (second, first, second)]
    assert [len(slate) for slate in slates] == [4, 2, 0]
    assert sorted(slates[0] + slates[1]) == books
    assert show(first, "u", "no such category") == []

    # An item that is replaced has still been seen.
    first.post("/catalogue", {"put": [item("book 0"), item("sold out")]})
    assert show(second, "u", "books") == ["sold out"]

    # All the items tie, so those of a pool are equally likely in each place.
    assert len(show(second, "v")) == SLATE
    for version, chance, pool in query(first, "SELECT version, chance, pool FROM log"):
        assert version in json.loads(pool)
        assert chance == pytest.approx(1 / len(json.loads(pool)))
    ((pool,),) = query(first, "SELECT pool FROM slates WHERE user = 'v'")
    assert len(set(json.loads(pool))) == POOL


def test_the_verdict_counts_the_later_settled_slates_short_ones_too(first, ledger):
    ledger.show(first)
    ledger.click(first)
    ledger.wait(first, TIME_OUT)
    first.post("/catalogue", {"put": [item("only", category="rare")]})
    visits = [{"user": f"v{i}", "category": "rare"} for i in range(100)]
    slates = first.post("/slates", visits)
    first.post("/clicks", [slate[0]["impression"] for slate in slates[:25]])
    first.post("/catalogue", {"withdraw": ["only"]})
    ledger.wait(first, TIME_OUT)
    ledger.show(first)

    verdict = first.post("/verdict", {"split": TIME_OUT})
    assert verdict["logged"] == pytest.approx(0.25)
    assert verdict["value"] == pytest.approx(0.25)  # with one item, every policy is the same


def test_a_bad_request_is_refused_and_changes_nothing(first, ledger):
    ledger.show(first)
    before = dump(first)
    for path, body, status in [
        ("/clicks", [min(ledger.rows), 10**6], 404),
        ("/clicks", [2**64], 422),
        ("/clicks", ["one"], 422),
        ("/catalogue", {"put": [item("new")], "withdraw": ["i0", "unknown"]}, 404),
        ("/catalogue", {"put": [item("new"), item("new")]}, 422),
        ("/catalogue", {"put": [item("i0")], "withdraw": ["i0"]}, 422),
        ("/catalogue", {"put": [item("new"), item("short", features=[1])]}, 422),
        ("/catalogue", {"put": [item("new", features=[np.nan] * DIM)]}, 422),
        ("/catalogue", {"put": [item("new", features=[1e200] * DIM)]}, 422),
        ("/catalogue", {"put": [item("")]}, 422),
        ("/catalogue", {"items": [item("new")]}, 422),
        ("/slates", [{"user": "u0"}, {"user": 7}], 422),
        ("/slates", [{"user": "\ud800"}], 422),
        ("/clock", {"now": -1}, 422),
        ("/verdict", {"split": 0}, 409),
    ]:
        headers = {"content-type": "application/json"}
        answer = first.client.post(path, content=json.dumps(body), headers=headers)
        assert answer.status_code == status, (path, body, answer.text)
    assert dump(first) == before
    ledger.click(first)
    ledger.wait(first, TIME_OUT)
    ledger.check(first)


def test_the_one_command():
    # A client that took this proxy from the environment would fail, before it connects anywhere.
    printed = run("recommender.py", PYTHONWARNINGS="error", http_proxy="unusable://", no_proxy="")
    rates = decimals(" ".join(re.findall(r"click rate \S+", printed)))
    assert len(rates) == 6
    assert np.mean(rates) > 0.24  # slates at random would get about 0.22
    assert "restarted" in printed
    assert re.search(r"clicks: \S+ counted(, \S+ (late|repeated)){2}", printed)
    assert float(re.search(r"40,800 and 40,800 rows, and differ by (\S+)", printed)[1]) < 1e-9
    assert 0 < decimals(printed)[-2] < decimals(printed)[-1]
    assert printed.endswith("the candidate is better\n")


def test_the_router():
    *fixed, routed, best, _, low, high = decimals(run("router.py"))
    assert len(fixed) == 3
    assert max(fixed) + 0.03 < routed < best
    assert best < low < 0.77 < high  # 0.77 is the true value at the new prices
