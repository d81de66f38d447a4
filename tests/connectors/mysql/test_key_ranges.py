"""With enough threads, a large table is read in ranges of its key, on sessions that have one snapshot."""

import csv
import threading

import pytest

import servers
from harness import node, read
from slow_link import slow_link

ROWS = 1 << 13
ENDS = [-(2**63), 2**63 - 1]
# Opening the table, the lock, and two readers.
CONNECTIONS = 1 if servers.IS_MYSQL_5 else 4


@pytest.fixture
def table(ws, mysql):
    """The statistics claim enough rows for ranges."""
    mysql(
        "create table t (id bigint primary key, n int, d date) stats_auto_recalc = 0",
        "insert into t values (0, 0, null)",
    )
    mysql(*(f"insert into t select id + {3 << i}, 0, null from t" for i in range(13)))
    mysql(
        f"update mysql.innodb_table_stats set n_rows = 400000 where database_name = '{mysql.database}'",
        "rename table t to reopened, reopened to t",
        "flush table t",
    )
    ws.configure(threads=4)
    ws.flow(src=read(mysql), out=node("export", input="src", path="t.csv"))
    return mysql


def exported(ws):
    with (ws.path / "t.csv").open() as file:
        return [(int(row["id"]), int(row["n"])) for row in csv.DictReader(file)]


@pytest.mark.parametrize("ends", [[], ENDS])
def test_each_row_comes_once_and_in_order(ws, table, ends):
    table("select 1", *(f"insert into t values ({end}, 0, null)" for end in ends))
    with slow_link(table.url) as link:
        ws.connect("mysql", link.url)
        ws.run()
    assert link.connection_count >= CONNECTIONS
    assert [key for key, _ in exported(ws)] == sorted([*range(0, 3 * ROWS, 3), *ends])


def test_the_ranges_see_one_state_while_rows_change(ws, table, mysql_server):
    is_done = threading.Event()

    def change():
        with mysql_server.connect(table.database) as writer:
            while not is_done.is_set():
                writer.cursor().execute(f"update t set n = n + 1 where id in ({', '.join(map(str, keys))})")

    keys = range(0, 3 * ROWS, 600)
    writing = threading.Thread(target=change)
    writing.start()
    try:
        ws.run()
    finally:
        is_done.set()
        writing.join()
    assert len({n for key, n in exported(ws) if key in keys}) == 1


def test_an_open_write_leaves_the_read_to_one_session(ws, table, mysql_server):
    with mysql_server.connect(table.database) as writer:
        writer.begin()
        writer.cursor().execute("delete from t where id = 0")
        ws.run()
    assert len(exported(ws)) == ROWS


def test_a_bad_value_fails_the_read(ws, table):
    table("set sql_mode = ''", f"update t set d = '0000-00-00' where id = {3 * (ROWS - 1)}")
    message = ws.failure()
    assert "0000-00-00" in message
    assert "Rows count from the key" in message or servers.IS_MYSQL_5
    assert not (ws.path / "t.csv").exists()
