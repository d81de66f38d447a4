"""Connections to web APIs: signing in, secrets, retries and files."""

import base64
import itertools
import signal
import threading
import zipfile
from email.utils import formatdate

import pytest

from certificates import Authority, tls_front
from harness import node, table_of, wait_for
from web_api import Answer

SECRET = "s3cr/et+key"
ORDERS = node("http", connection="api", path="orders")
AUTHS = {
    "bearer": ({"auth": {"bearer": "${KEY}"}}, "Authorization", f"Bearer {SECRET}"),
    "basic": (
        {"auth": {"basic": {"user": "ann", "password": "${KEY}"}}},
        "Authorization",
        "Basic " + base64.b64encode(f"ann:{SECRET}".encode()).decode(),
    ),
    "header": ({"auth": {"header": {"name": "X-Key", "value": "${KEY}"}}}, "X-Key", SECRET),
    "headers": ({"headers": {"X-Key": "Token ${KEY}"}}, "X-Key", f"Token {SECRET}"),
    "query": ({"auth": {"query": {"name": "key", "value": "${KEY}"}}}, "key", SECRET),
}


def pull(ws, source=ORDERS):
    ws.flow(src=source, out=node("write", input="src", table="t"))


@pytest.mark.parametrize(("settings", "name", "value"), AUTHS.values(), ids=AUTHS)
def test_a_secret_goes_only_to_its_origin(ws, api, other_api, settings, name, value):
    def answer(request):
        query = request.target.partition("?")[2]
        onward = {"/v1/orders": "/v1/moved", "/v1/moved": f"{other_api.url}/far"}.get(request.path)
        if onward:
            return Answer(status=302, headers={"Location": f"{onward}?{query}"})
        return Answer([{"n": 3}], headers={"Link": f"<{other_api.url}/last?{query}>; rel=next"})

    api.answer = answer
    back = {"Link": f"<{api.url}/v1/back>; rel=next"}
    other_api.answer = lambda request: Answer([{"n": 1}], headers=back) if request.path == "/far" else [{"n": 4}]
    ws.environment["KEY"] = SECRET
    ws.connect("api", api.url + "/v1", **settings)
    assert ws.preview(ORDERS | {"headers": {"X-Own": "1"}}) == [(1,), (3,), (4,)]
    assert [request.headers[name] or request.query[name] for request in api.requests] == [value] * 3
    assert [(it.target, it.headers[name], it.headers["X-Own"]) for it in other_api.requests] == [
        (path, None, None) for path in ["/far", "/last"]
    ]

    api.answer = lambda request: Answer({"url": request.target, "sent": dict(request.headers)}, 401)
    pull(ws)
    told = ws.failure() + ws.said
    ws.call("explain", "f", status=(1, 2))
    assert "status 401" in told
    assert "***" in told
    assert not any(part in told + ws.said for part in ["s3cr", value])
    assert not any(b"s3cr" in path.read_bytes() for path in (ws.path / ".millrace").rglob("*") if path.is_file())


def test_a_redirect_to_another_origin_says_why_it_is_refused(ws, api, other_api):
    api.answer = lambda request: Answer(status=301, headers={"Location": other_api.url})
    other_api.answer = lambda request: Answer({}, 401)
    pull(ws)
    assert f"sent on to '{other_api.url}', which is not the connection's origin" in ws.failure()
    for location, words in [("/v1/orders", "more than 10 times"), ("file:///etc/passwd", "no http:// or https://")]:
        api.answer = lambda request, location=location: Answer(status=302, headers={"Location": location})
        assert words in ws.failure()


@pytest.mark.parametrize("in_form", [False, True])
def test_client_credentials_are_renewed(ws, api, other_api, in_form):
    tokens = []

    def issue(request):
        is_known = (
            request.form.get("client_secret") == "pw"
            if in_form
            else request.headers["Authorization"] == "Basic bWU6cHc="
        )
        if not is_known or (request.form["grant_type"], request.form["scope"]) != ("client_credentials", "a b"):
            return Answer({"error": "invalid_client"}, 401)
        tokens.append(f"token{len(tokens)}")
        return {"access_token": tokens[-1], "expires_in": 0 if len(tokens) == 1 else 3600}

    def answer(request):
        page = int(request.query["p"])
        is_revoked = page == 4 and request.headers["Authorization"] == "Bearer token1"
        return (
            Answer({}, 401) if is_revoked else [{"token": request.headers["Authorization"][7:], "p": page}][: 5 - page]
        )

    other_api.answer, api.answer = issue, answer
    oauth = {"token_url": other_api.url, "client_id": "me", "client_secret": "pw", "scope": "a b"}
    ws.connect("api", api.url, auth={"oauth2": oauth})
    assert [row[0] for row in ws.preview(ORDERS | {"paginate": {"page": "p"}})] == [
        "token0",
        "token1",
        "token1",
        "token2",
    ]
    ws.connect("api", api.url, auth={"oauth2": oauth | {"client_secret": "wrong"}})
    pull(ws)
    assert "status 401. Check 'auth.oauth2'. invalid_client." in ws.failure()


def test_a_refresh_token_that_is_replaced_is_kept(ws, api, other_api):
    valid = ["refresh0"]

    def issue(request):
        if request.form["refresh_token"] != valid[-1]:
            return Answer({"error": "invalid_grant"}, 400)
        valid.append(f"refresh{len(valid)}")
        return {"access_token": "a", "refresh_token": valid[-1]}

    other_api.answer, api.answer = issue, lambda request: [{"n": 1}]
    ws.connect(
        "api", api.url, auth={"oauth2": {"token_url": other_api.url, "client_id": "me", "refresh_token": "refresh0"}}
    )
    pull(ws)
    for process in [ws.start("check", "f") for _ in range(3)]:
        assert (process.communicate()[1], process.returncode) == ("", 0)
    assert len(valid) == 4
    assert not any(b"refresh" in path.read_bytes() for path in (ws.path / ".millrace/tokens").iterdir())


def test_what_may_pass_is_tried_again(ws, api):
    now = {"Retry-After": "0"}
    failures = [Answer({}, status, now) for status in [408, 429, 500]]
    failures += [Answer([{"n": 0}], cut_at=4), Answer({}, 503, {"Retry-After": formatdate(0, usegmt=True)})]
    api.answer = lambda request: failures.pop(0) if failures else [{"n": 1}]
    failures.insert(0, failures.pop(3))
    ws.connect("api", api.url)
    assert ws.preview(ORDERS) == [(1,)]
    pull(ws)
    for answer, count, words in [
        (Answer({}, 502, now), 6, "status 502. It was tried 6 times"),
        (Answer({}, 429, {"Retry-After": "7200"}), 1, "asks for a pause of 7,200 s"),
        (Answer({"why": "no"}, 400), 1, 'status 400. {"why": "no"}.'),
    ]:
        api.requests.clear()
        api.answer = lambda request, answer=answer: answer
        assert words in ws.failure()
        assert len(api.requests) == count


def test_a_limit_that_others_pass_does_not_use_up_the_retries(ws, api):
    others, refusals = threading.Semaphore(0), []

    def answer(request):
        """A second request from the other thread shows that its first has been answered."""
        if request.path != "/0":
            others.release()
        elif len(refusals) < 5:
            while others.acquire(blocking=False):
                pass
            if others.acquire(timeout=5) and others.acquire(timeout=5):
                refusals.append(request)
                return Answer({}, 429, {"Retry-After": "0.02"})
        return {"n": 1}

    api.answer = answer
    ws.connect("api", api.url, retries=2, rate="200/s")
    ws.flow(
        ids=table_of("id", *((n,) for n in range(80))),
        it=node("http", connection="api", input="ids", path="${id}", concurrency=2),
    )
    assert len(ws.rows("preview", "f", "it")) == 80
    assert len(refusals) > 2


def test_the_rate_holds_requests_back(ws, api):
    api.answer = lambda request: [{"p": request.query["p"]}]
    ws.connect("api", api.url, rate="1/h")
    pull(ws, ORDERS | {"paginate": {"page": "p"}})
    with ws.start("run", "f") as process:
        wait_for(lambda: api.requests, process)
        ws.call("runs")
        process.send_signal(signal.SIGINT)
        assert "Cancelled" in process.communicate()[1]
    assert len(api.requests) == 1
    assert not list((ws.path / ".millrace").glob("spill-*"))


def test_a_silent_server_is_given_up(ws, api):
    api.answer = lambda request: api.ended.wait()
    ws.connect("api", api.url, stall_timeout="100ms", retries=0)
    pull(ws)
    assert "was silent for 0.1 s" in ws.failure()


def test_https(ws, api, tmp_path):
    api.answer = lambda request: [{"n": 1}]
    authority = Authority(tmp_path / "authority")
    with tls_front(api.server_port, authority.server_context()) as port:
        ws.connect("api", f"https://127.0.0.1:{port}", ca_file="authority/authority.crt")
        assert ws.preview(ORDERS) == [(1,)]
        ws.connect("api", f"https://127.0.0.1:{port}")
        pull(ws)
        assert "certificate" in ws.failure()
    assert len(api.requests) == 1


@pytest.mark.parametrize(
    ("url", "settings", "words"),
    [
        ("{}", {"rate": "fast"}, "must be like 10/s"),
        ("{}", {"auth": {"bearer": "a", "basic": {"user": "b"}}}, "several ways to sign in"),
        ("{}", {"auth": {"oauth2": {"token_url": "x", "client_id": "a"}}}, "'token_url'"),
        ("{}", {"auth": {"bearer": "a\nX: b"}}, "holds a line break"),
        ("https:", {}, "is not like https://"),
        ("sqlite:a.db", {"rate": "1/s"}, "SQLite, which takes no 'rate'"),
    ],
)
def test_a_mistake_in_the_connection(ws, api, url, settings, words):
    ws.connect("api", url.format(api.url), **settings)
    pull(ws)
    assert words in ws.failure(status=2)


def test_a_file(ws, api):
    numbers = itertools.count()
    with zipfile.ZipFile(ws.path / "a.zip", "w") as archive:
        archive.writestr("in/a.csv", "n\n7\n")
    files = {"/v1/a.zip": (ws.path / "a.zip").read_bytes}
    files["/v1/out/a%20b.csv"] = lambda: f"n\n{next(numbers)}\n".encode()
    api.answer = lambda request: Answer(files[request.path]()) if request.path in files else Answer(status=404)
    assert ws.preview(node("file", connection="api", path="out/a b.csv")) == [(0,)]
    assert ws.preview(node("file", connection="api", path="out/a b.csv?day=1")) == [(1,)]
    assert ws.preview(node("file", connection="api", path="a.zip/in/*.csv")) == [(7,)]
    pull(ws, node("file", connection="api", path="*.csv"))
    assert "status 404. A web server lists no files" in ws.failure(status=2)
    ws.flow(src=table_of("n", (1,)), out=node("export", input="src", connection="api", path="a.csv"))
    assert "can only be read" in ws.failure(status=(1, 2))
    assert not list((ws.path / ".millrace").rglob("*.csv"))
