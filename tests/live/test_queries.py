"""A query follows changes by the steps that its clauses stand for, and gives what a full run gives."""

import re

import pytest

from harness import node, unordered, warnings

JOINED = "from sales s join shops h on h.shop = s.shop"
QUERIES = {
    "passed": [
        "select * from sales where n > 2",
        "select id, n * 1e0 as real, n / 4 as part, 1 as one, null as nothing, tag.upper() from sales",
        "from sales s select s.* exclude (n) replace (id + 1 as id) where s.tag like '%a%'",
        "select id, unnest(string_split(tag, ',')) as piece, place.x, sales.place.y from sales",
        "with big(a, b) as (select id, year(day) from sales where n > 1) select a, b // 2 as c from big where b > 0",
        "select id, day - date '2020-01-01' as age, to_days(id) as span from sales",
        "select id, list_transform([1, 2], id -> id + sales.id)::text as more from sales",
        "select id, tag from sales union all select shop, city from shops",
        "select id from sales order by n desc, id",
    ],
    "running": [
        "select count(*) from sales",
        "select shop, sum(n), avg(n), min(tag), max(day), count(distinct tag), avg(n::double) a from sales group by 1",
        "select year(day) as y, count(*) filter (n > 2) as big, sum(1) as ones from sales group by y having big > 0",
        "select n + 1 as n, sum(id) * 2 as twice from sales s group by s.n having max(n) < 100",
        "select upper(tag), sum(id) filter (where n > 1) from sales group by all order by all",
        "select distinct shop, tag from sales",
        "select tag from sales union select city from shops",
        "select c, count(*) as shops from (select shop, count(*) as c from sales group by shop) group by c",
    ],
    "ranked": [
        "select id, n as tag from sales order by sales.tag desc nulls first, tag, 1 limit 3",
        "select shop, sum(n) as total from sales group by shop order by count(*) desc, shop limit 2",
    ],
    "matched": [
        f"select * {JOINED}",
        f"select city, sum(s.n) / count(*) as mean {JOINED} where id > 1 group by h.city order by 2, 1 limit 5",
        "select * from sales left join shops using (shop)",
        "select id, h.shop from sales s full join shops h on s.shop = h.shop and length(h.city) > s.n",
        "select s.id, city from sales s, shops h where s.shop = h.shop and n > 1",
        "select h.* from shops h anti join sales s on s.shop = h.shop and s.n > 2",
        "with t as (select shop, max(n) as n from sales group by 1) select id from sales join t using (shop, n)",
    ],
    "regrouped": [
        "select shop, median(n), string_agg(tag, ';' order by id desc), bool_or(n > 2) from sales group by shop",
        "select id, sum(n) over (partition by shop, tag order by id) as so_far from sales",
        "select * from sales qualify row_number() over (partition by shop order by n desc, id) = 1",
    ],
    "recomputed": [
        "select id, rank() over (order by n) as place from sales",
        "select shop, rank() over (order by sum(n)) as place from sales group by shop",
        "select shop, sum(n) as total from sales group by rollup (shop)",
        "select id from sales where shop in (select shop from shops)",
        "select id from sales order by id limit 2 offset 1",
        "select to_json(s)::text as whole from sales s",
        "select shop, wavg(shop, shop) as own from sales group by shop",
        "select count(*) as c from sales group by tag collate nocase",
        "select count(*) as c from sales group by case when id > 2 then interval 1 day else interval 24 hour end",
        "select shop, to_json(struct_pack(shop, total := sum(n)))::text as j from sales group by shop",
        "select max(columns('^i')) from sales",
        "select id, city from sales join shops on sales.shop < shops.shop",
    ],
}
WORDS = {
    "passed": "keeps no state",
    "running": "running values",
    "ranked": "in order",
    "matched": "both sides",
    "regrouped": "each changed group again",
    "recomputed": "is recomputed",
}
CASES = {f"{how}{number}": (how, sql) for how, all_ in QUERIES.items() for number, sql in enumerate(all_)}


@pytest.fixture
def source(new_database):
    database = new_database("source")
    database(
        "create table s (id int primary key, shop int, n numeric(9, 2), tag text, day date)",
        "insert into s select i, nullif(i % 4, 3), i % 5, (array['a', 'A', 'a,b', null])[1 + i % 7 % 4], "
        "date '2024-12-25' + i from generate_series(1, 12) i",
        "create table shops (shop int primary key, city text)",
        "insert into shops values (0, 'Oslo'), (1, 'Ås'), (7, 'Rome')",
    )
    return database


def write_flow(ws, name, changes):
    nodes = {
        "s": node("table", connection="source", table="s", changes=changes),
        "sales": node("calculate", input="s", columns={"place": "{'x': id, 'y': tag}"}),
        "shops": node("table", connection="source", table="shops", changes=changes),
    }
    for case, (_, sql) in CASES.items():
        nodes[case] = node("query", inputs=[table for table in ["sales", "shops"] if f" {table}" in sql], query=sql)
        nodes[f"{case}_out"] = node("export", input=case, path=f"{name}_{case}.jsonl")
    ws.flow(name, **nodes)


def test_each_shape_is_kept_in_its_way_and_equals_a_full_run(ws, source):
    write_flow(ws, "f", True)
    write_flow(ws, "full", False)
    for change in [
        "select 1",
        "update s set n = n + 1, shop = 7 where id % 5 = 0; delete from s where id = 4",
        "insert into shops values (2, 'Bern'); update shops set city = null where shop = 0",
        "delete from s where shop = 1; update s set id = 20, tag = null where id = 2",
    ]:
        source(change)
        assert warnings(ws.run()) == ""
        ws.run("full")
        for case, (_, sql) in CASES.items():
            live, full = ((ws.path / f"{name}_{case}.jsonl").read_text().splitlines() for name in ["f", "full"])
            is_ordered = "order by" in sql and ")" not in sql.rpartition("order by")[2]
            assert live == full if is_ordered else unordered(live) == unordered(full), (sql, change)
    explained = dict(re.findall(r"^  Node '(\w+)': (.*)", ws.call("explain", "f"), re.MULTILINE))
    others = [f"{sql}: {explained[case]}" for case, (how, sql) in CASES.items() if WORDS[how] not in explained[case]]
    assert not others, "\n".join(others)
