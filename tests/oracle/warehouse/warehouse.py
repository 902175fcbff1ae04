"""Lands what Sink.java printed in DuckDB, shuffled and with repeats, and runs the example's SQL.

Arguments: SQL_FOLDER merge|cut FILE. It prints a JSON object after each batch. The SQL is parsed
as BigQuery's and translated, so this checks its logic, and not that BigQuery takes it.
"""

import json
import random
import sys
import tempfile
from pathlib import Path

import duckdb
import sqlglot

folder, mode, file = sys.argv[1:]
database = duckdb.connect()
database.execute("""
    CREATE SCHEMA retail;
    CREATE TABLE retail.orders_raw (
      order_id BIGINT, line_no BIGINT, day DATE, amount DECIMAL(38, 9), channel TEXT,
      discount DECIMAL(38, 9), _key TEXT, _op TEXT, _sequence TEXT, _commit BIGINT,
      _commit_row BIGINT);
    CREATE TABLE retail.orders_commits (_commit BIGINT, _previous_commit BIGINT, _rows BIGINT);
""")


def run(name):
    for statement in sqlglot.transpile(Path(folder, name).read_text(), "bigquery", "duckdb"):
        database.execute(statement)


def land(records):
    for table in ("raw", "commits"):
        rows = [record["value"] for record in records if record["topic"].endswith(table)]
        if not rows:
            continue
        columns = {
            row[0]: row[1] for row in database.sql(f"DESCRIBE retail.orders_{table}").fetchall()
        }
        with tempfile.NamedTemporaryFile("w") as batch:
            json.dump(rows, batch)
            batch.flush()
            database.execute(
                f"INSERT INTO retail.orders_{table} FROM read_json(?, columns = {columns})",
                [batch.name],
            )


def revenue(rows):
    days = database.sql(f"SELECT day, SUM(amount) FROM {rows} GROUP BY day ORDER BY day")
    return {str(day): f"{amount:.2f}" for day, amount in days.fetchall()}


def merged():
    run("merge.sql")
    once = database.sql("FROM retail.orders ORDER BY _key").fetchall()
    run("merge.sql")
    assert database.sql("FROM retail.orders ORDER BY _key").fetchall() == once
    return {"revenue": revenue("retail.orders WHERE NOT _deleted")}


def at_cut():
    [(cut,)] = database.sql("FROM retail.orders_cut").fetchall()
    return {"cut": cut, "revenue": revenue("retail.orders_as_of_cut")}


run("tables.sql")
run("as_of_cut.sql")
chance = random.Random(7)
records = [json.loads(line) for line in Path(file).read_text().splitlines()]
# A record lands late by up to a twentieth of the run or, for the MERGE, by all of it.
lateness = len(records) * (1 if mode == "merge" else 0.05)
arrivals = [
    (index + chance.random() * lateness, record)
    for index, record in enumerate(records)
    for _ in range(chance.choice([1, 1, 1, 2]))
]
arrivals.sort(key=lambda arrival: arrival[0])
for first in range(0, len(arrivals), 50):
    land([record for _, record in arrivals[first : first + 50]])
    print(json.dumps(merged() if mode == "merge" else at_cut()))
