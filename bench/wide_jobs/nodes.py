"""Each node, between the file of orders and the mart. The baselines get the order of ties from `id`."""

from functools import partial

from wide_jobs.files import DOCUMENTS
from wide_jobs.shapes import CUSTOMERS, ORDERS, Maker, beside_duckdb, told_csv, typed

ROWS = told_csv("orders.csv")
PEOPLE = told_csv("customers.csv", CUSTOMERS)
ALL = typed(ORDERS)
WITH_PEOPLE = "\n  people: {type: file, path: data/customers.csv}"
MOST_SCRIPT_RATIO = 1.6


def node(
    settings: str, query: str, compared: str = ALL, others: str = "", *, holds_rows: bool = False, before: str = ""
) -> Maker:
    """`settings` are those of the node, which may name `rows` and the nodes of `others`."""
    nodes = f"\n  rows: {{type: file, path: data/orders.csv}}{others}\n  it: {{{settings}}}"
    is_script = "js" in settings or "python" in settings
    job = partial(beside_duckdb, most_ratio=MOST_SCRIPT_RATIO) if is_script else beside_duckdb
    return job(nodes, query, compared, holds_rows=holds_rows, before=before)


holding = partial(node, holds_rows=True)

CHAIN = "".join(
    f"\n  step{n}: {{type: calculate, input: {f'step{n - 1}' if n else 'rows'}, "
    f"columns: {{score: '{'score' if n else 'quantity'} + {n} * customer_id'}}}}"
    for n in range(39)
)
STATUSES = ["new", "packed", "paid", "returned", "shipped"]
PIVOT = f"PIVOT {ROWS} ON status IN {tuple(STATUSES)} USING sum(price) GROUP BY customer_id"
PIVOTED = typed({"customer_id": "bigint"} | dict.fromkeys(STATUSES, "decimal(38,2)"))
SCORE = f"SELECT *, quantity * 3 + customer_id AS score FROM {ROWS}"

JOBS: dict[str, Maker] = {
    "filter": node(
        "type: filter, input: rows, where: \"quantity > 10 and status <> 'new'\"",
        f"FROM {ROWS} WHERE quantity > 10 and status <> 'new'",
    ),
    "select": node(
        "type: select, input: rows, columns: [id, day, {expr: price * quantity, as: total}]",
        f"SELECT id, day, price * quantity AS total FROM {ROWS}",
        "id, day, total::decimal(38,2)",
    ),
    "calculate": node(
        "type: calculate, input: rows, columns: {loud: upper(name), each: weight / quantity, month: month(day)}",
        f"SELECT *, upper(name) AS loud, weight / quantity AS each, month(day) AS month FROM {ROWS}",
        f"{ALL}, loud, round(each, 4), month",
    ),
    "calculate-40": node(
        "type: calculate, input: step38, columns: {score: score + 39 * customer_id}",
        f"SELECT *, quantity {''.join(f' + {n} * customer_id' for n in range(40))} AS score FROM {ROWS}",
        f"{ALL}, score::bigint",
        CHAIN,
    ),
    "cast": node(
        "type: cast, input: rows, columns: {customer_id: text, quantity: double, day: timestamp}",
        f"""SELECT * REPLACE (customer_id::text AS customer_id, quantity::double AS quantity, day::timestamp AS day)
        FROM {ROWS}""",
    ),
    "fields": node(
        "type: fields, input: rows, drop: [note], add: [{name: shop, value: north}]",
        f"SELECT * EXCLUDE note, 'north' AS shop FROM {ROWS}",
        "id, code, shop",
    ),
    "rename": node(
        "type: rename, input: rows, columns: {code: label}", f"SELECT * RENAME code AS label FROM {ROWS}", "id, label"
    ),
    "add_time": node("type: add_time, input: rows, column: seen", f"SELECT *, now() AS seen FROM {ROWS}"),
    "validate": node(
        "type: validate, input: rows, rules: {some: quantity > 1}, on_error: reject",
        "FROM rows WHERE quantity > 1",
        before=f"CREATE TABLE rows AS FROM {ROWS}; COPY (FROM rows WHERE quantity <= 1) TO 'rejects.jsonl';",
    ),
    "union": node(
        "type: union, inputs: [rows, more]",
        f"FROM {ROWS} UNION ALL FROM {told_csv('quoted.csv')}",
        others="\n  more: {type: file, path: data/quoted.csv}",
    ),
    "split": node(
        "type: split, input: rows, column: name, delimiter: ' ', into: [given, number]",
        f"SELECT * EXCLUDE name, split_part(name, ' ', 1) AS given, split_part(name, ' ', 2) AS number FROM {ROWS}",
        "id, given, number",
    ),
    "unpivot": node(
        "type: unpivot, input: some, columns: [customer_id, quantity], name_column: what",
        f"""UNPIVOT (SELECT id, day, customer_id, quantity FROM {ROWS})
        ON customer_id, quantity INTO NAME what VALUE value""",
        "id, day, what, value",
        "\n  some: {type: select, input: rows, columns: [id, day, customer_id, quantity]}",
    ),
    "join": node(
        "type: join, left: rows, right: people, keys: [customer_id]",
        f"FROM {ROWS} o JOIN {PEOPLE} USING (customer_id)",
        f"{ALL}, city",
        WITH_PEOPLE,
    ),
    "lookup": node(
        "type: lookup, input: rows, table: people, keys: [customer_id], columns: [city]",
        f"SELECT o.*, city FROM {ROWS} o LEFT JOIN {PEOPLE} USING (customer_id)",
        f"{ALL}, city",
        WITH_PEOPLE,
    ),
    "join-large": holding(
        "type: join, left: rows, right: again, keys: [id]",
        f"FROM {ROWS} JOIN (SELECT id, note AS remark FROM 'data/orders.parquet') USING (id)",
        f"{ALL}, remark",
        """
  stored: {type: file, path: data/orders.parquet}
  again: {type: select, input: stored, columns: [id, {column: note, as: remark}]}""",
    ),
    "aggregate": node(
        "type: aggregate, input: rows, group_by: [status, day], "
        "aggregates: [{fn: sum, column: price}, {fn: count, as: n}]",
        f"SELECT status, day, sum(price) AS sum_price, count(*) AS n FROM {ROWS} GROUP BY ALL",
        "status, day, sum_price::decimal(38,2), n",
    ),
    "distinct-count": holding(
        "type: aggregate, input: rows, group_by: [day], aggregates: [{fn: count_distinct, column: name, as: n}]",
        f"SELECT day, count(DISTINCT name) AS n FROM {ROWS} GROUP BY ALL",
        "day, n",
    ),
    "pivot": holding(
        "type: pivot, input: rows, group_by: [customer_id], column: status, value: price, fn: sum", PIVOT, PIVOTED
    ),
    "sort": holding("type: sort, input: rows, by: [day, name]", f"FROM {ROWS} ORDER BY day, name, id"),
    "top": node(
        "type: sort, input: rows, by: [{column: price, desc: true}], limit: 100",
        f"FROM {ROWS} ORDER BY price DESC, id LIMIT 100",
    ),
    "dedupe": holding(
        "type: dedupe, input: rows, keys: [customer_id], latest_by: placed",
        f"FROM {ROWS} QUALIFY row_number() OVER (PARTITION BY customer_id ORDER BY placed DESC, id) = 1",
    ),
    "dedupe-rows": holding("type: dedupe, input: rows", f"SELECT DISTINCT * FROM {ROWS}"),
    "window": holding(
        "type: window, input: rows, partition_by: [customer_id], order_by: [placed], "
        "columns: [{fn: running_sum, column: price, as: so_far}]",
        f"""SELECT *, sum(price) OVER (PARTITION BY customer_id ORDER BY placed, id ROWS UNBOUNDED PRECEDING) AS so_far
        FROM {ROWS}""",
        f"{ALL}, so_far::decimal(38,2)",
    ),
    "assert": holding(
        "type: assert, input: rows, unique: [id], not_null: [price]",
        f"""WITH rows AS MATERIALIZED (FROM {ROWS})
        FROM rows WHERE (SELECT count(DISTINCT id) = count(*) AND count(price) = count(*) FROM rows)""",
    ),
    "nest": holding(
        "type: nest, input: people, children: [{input: some, keys: [customer_id], as: array, array_keys: [id]}]",
        f"""SELECT p.*, "some" FROM {PEOPLE} p LEFT JOIN (
            SELECT customer_id, list({{'id': id, 'customer_id': customer_id, 'name': name}} ORDER BY id) AS "some"
            FROM {ROWS} GROUP BY ALL) USING (customer_id)""",
        'customer_id, city, [(it.id, it.name) FOR it IN "some"]',
        WITH_PEOPLE + "\n  some: {type: select, input: rows, columns: [id, customer_id, name]}",
    ),
    "query": node(
        "type: query, inputs: [rows], query: 'select status, max(weight) as most from rows group by all'",
        f"SELECT status, max(weight) AS most FROM {ROWS} GROUP BY ALL",
        "status, most::text::double",
    ),
    "unwind": beside_duckdb(
        """
  rows: {type: file, path: data/nested.jsonl}
  it: {type: unwind, input: rows, path: lines, flatten: true}""",
        f"""SELECT id, code, customer, line.sku AS lines_sku, line.count AS lines_count,
        line.weight AS lines_weight, tags
        FROM (SELECT * EXCLUDE lines, unnest(lines) AS line FROM {DOCUMENTS})""",
        "id, code, customer.place.city, lines_sku, lines_count, lines_weight::text::double, tags",
    ),
    "js-filter": node(
        "type: filter, input: rows, where: {js: 'record.quantity > 10'}", f"FROM {ROWS} WHERE quantity > 10"
    ),
    "js-formula": node(
        "type: calculate, input: rows, columns: {score: {js: 'record.quantity * 3 + record.customer_id'}}",
        SCORE,
        f"{ALL}, score::bigint",
    ),
    "js": node(
        "type: js, input: rows, script: 'record.score = record.quantity * 3 + record.customer_id; return record'",
        SCORE,
        f"{ALL}, score::bigint",
    ),
    "python": node(
        "type: python, input: rows, "
        "script: \"record['score'] = record['quantity'] * 3 + record['customer_id']; return record\"",
        SCORE,
        f"{ALL}, score::bigint",
    ),
}
