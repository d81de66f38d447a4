import itertools

import pytest

import servers
import targets
from harness import Workspace

database_numbers = itertools.count()


@pytest.fixture
def ws(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture(scope="session")
def server():
    # Settings that would change values, if a session took them over.
    with servers.postgres(["timezone=Asia/Kathmandu", "datestyle=German", "extra_float_digits=0"]) as started:
        yield started


@pytest.fixture
def new_database(ws, server):
    opened = [targets.Postgres(server.url())]

    def create(connection):
        name = f"test_{next(database_numbers)}"
        opened[0](f"create database {name}")
        opened.append(targets.Postgres(server.url(name)))
        opened[-1]("set datestyle = iso; set extra_float_digits = 3")
        ws.connect(connection, opened[-1].url)
        return opened[-1]

    yield create
    for database in opened:
        database.connection.close()


@pytest.fixture
def postgres(new_database):
    return new_database("postgres")


@pytest.fixture
def sqlite(ws):
    ws.connect("sqlite", "sqlite:test.db")
    database = targets.Sqlite(ws.path / "test.db")
    yield database
    database.connection.close()


@pytest.fixture
def mart(ws):
    return targets.Mart(ws.path / "mart")


@pytest.fixture(params=targets.TARGETS)
def target(request):
    return request.getfixturevalue(request.param)
