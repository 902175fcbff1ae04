"""Moves money in PostgreSQL, and holds every answer of Weir's against what PostgreSQL said.

Usage: client.py DATABASE_URI ADDRESS

It learns of the other instances from the plan, and asks each in turn. Each check that passes prints
its kind and the address that answered. A wrong answer ends it with 1, and SIGTERM with 0.

Account 0 holds the number of the last committed transaction, so each answer names the state that it
has to equal.
"""

import itertools
import json
import os
import random
import signal
import sys
import threading
import traceback

import grpc
import psycopg2
import query_pb2 as pb
import query_pb2_grpc

ACCOUNTS = range(13)
BRANCHES = range(3)
RETRIABLE = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
TIMEOUT = 60

stopping = threading.Event()
history = {}  # By transaction number, each account's row.


class Instances:
    def __init__(self, first):
        self.stubs = {}
        self.addresses = [first]
        self.turns = itertools.count()

    def ask(self, check):
        """Runs check(stub) on one instance after another, until one has answered."""
        while not stopping.is_set():
            addresses = self.addresses
            address = addresses[next(self.turns) % len(addresses)]
            if address not in self.stubs:
                channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
                self.stubs[address] = query_pb2_grpc.QueryStub(channel)
            stub = self.stubs[address]
            try:
                plan = stub.GetPlan(pb.GetPlanRequest(), timeout=TIMEOUT)
                self.addresses = [instance.address for instance in plan.instances]
                check(stub)
                report(check.__name__, address)
                return
            except grpc.RpcError as error:
                if error.code() not in RETRIABLE:
                    raise
                report("retry", address)
                stopping.wait(0.05)


def report(kind, address):
    os.write(1, f"{kind} {address}\n".encode())


def get(stub, keys, **wait):
    request = pb.GetRequest(
        lookups=[pb.Lookup(store=store, key=pb.Datum(json=str(key))) for store, key in keys],
        options=pb.ReadOptions(encoding=pb.ENCODING_JSON, wait=pb.Wait(**wait)),
    )
    results = stub.Get(request, timeout=TIMEOUT).results
    assert all(found.entries for found in results), f"a key is missing from {results}"
    return [json.loads(found.entries[0].value.json) for found in results]


def rows_of(entries):
    return {json.loads(entry.key.json): json.loads(entry.value.json) for entry in entries}


def expect_real(rows):
    """Returns the number of the committed transaction whose state this is."""
    number = rows[0]["balance"]
    assert rows == history.get(number), f"{rows} is not {history.get(number)}"
    return number


def read_everything(stub, **wait):
    keys = [("accounts", key) for key in ACCOUNTS] + [("branches", key) for key in BRANCHES]
    values = get(stub, keys, **wait)
    rows = dict(zip(ACCOUNTS, values, strict=False))
    number = expect_real(rows)
    totals = [sum(r["balance"] for r in rows.values() if r["branch"] == b) for b in BRANCHES]
    assert values[len(ACCOUNTS) :] == totals, f"{values} does not add up to {totals}"
    return number


def remember(cursor):
    cursor.execute("SELECT to_json(accounts) FROM accounts")
    rows = {row["id"]: row for (row,) in cursor}
    history[rows[0]["balance"]] = rows


def transfer(cursor, number, chance):
    payer, payee = chance.sample(ACCOUNTS[1:], 2)
    amount = chance.randint(1, 99)
    for account, change in ((payer, -amount), (payee, amount)):
        cursor.execute(
            "UPDATE accounts SET balance = balance + %s WHERE id = %s", (change, account)
        )
    cursor.execute("UPDATE accounts SET balance = %s WHERE id = 0", (number,))


def write(instances, database):
    chance = random.Random(7)
    cursor = database.cursor()
    numbers = itertools.count(1)
    while not stopping.is_set():
        for number in itertools.islice(numbers, 5):
            transfer(cursor, number, chance)
            remember(cursor)
            database.commit()
        # This takes the log past every END, where only a heartbeat can follow.
        if number % 2 == 0:
            transfer(cursor, -1, chance)
            database.rollback()
        cursor.execute("SELECT pg_current_wal_insert_lsn()")
        (lsn,) = cursor.fetchone()
        database.rollback()

        def own_write(stub, number=number, lsn=lsn):
            assert get(stub, [("plain", 0)], lsn=lsn) == [number], f"plain lacks {number}"
            assert read_everything(stub, lsn=lsn) == number, f"the cut lacks {number}"

        instances.ask(own_write)


def read(instances):
    seen = 0

    def multi_get(stub):
        nonlocal seen
        read_everything(stub)
        # Uncommitted state would be taken back by the kill, and a replaced owner's is old.
        (number,) = get(stub, [("plain", 0)])
        assert number >= seen and number in history, f"{number} came after {seen}"
        seen = number

    entries = []
    token = b""

    def scan(stub):
        """One part, so that the next is asked of another instance."""
        nonlocal entries, token
        options = pb.ReadOptions(encoding=pb.ENCODING_JSON)
        request = pb.ScanRequest(store="accounts", limit=5, resume_token=token, options=options)
        for response in stub.Scan(request, timeout=TIMEOUT):
            entries += response.entries
            token = response.resume_token
        if not token:
            assert [json.loads(entry.key.json) for entry in entries] == list(ACCOUNTS)
            expect_real(rows_of(entries))
            entries = []

    chance = random.Random(7)
    while not stopping.wait(0.03):
        instances.ask(chance.choice([multi_get, scan]))


def follow(instances):
    def watch(stub):
        """The range as it stands, and then one batch of changes."""
        rows = {}
        synced = 0
        options = pb.ReadOptions(encoding=pb.ENCODING_JSON)
        responses = stub.Watch(pb.WatchRequest(store="accounts", options=options), timeout=TIMEOUT)
        for response in responses:
            if response.reset:
                rows.clear()
            rows |= rows_of(response.entries)
            for change in response.changes:
                assert change.entries, f"{change.key} is never deleted"
                rows |= rows_of(change.entries)
            if response.synced:
                expect_real(rows)
                synced += 1
            if synced == 2 or stopping.is_set():
                responses.cancel()
                return

    while not stopping.is_set():
        instances.ask(watch)


def fail(thrown):
    traceback.print_exception(thrown.exc_value)
    os._exit(1)


def main(uri, address):
    threading.excepthook = fail
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    database = psycopg2.connect(uri)
    remember(database.cursor())
    jobs = [(write, database), (read,), (follow,)]
    for job, *arguments in jobs:
        threading.Thread(target=job, args=(Instances(address), *arguments), daemon=True).start()
    while not stopping.wait(0.1):
        pass
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
