"""Each format, read into the mart and exported."""

from wide_jobs.shapes import ORDERS, Maker, beside_duckdb, told_csv, typed

NARROW = {"id": "bigint", "sensor": "bigint", "reading": "double"}
COLUMNS = {"id": "bigint"} | {
    f"c{100 + place}_{name}": kind for place in range(100) for name, kind in [("number", "bigint"), ("word", "text")]
}
NESTED = {
    "id": "bigint",
    "code": "text",
    "customer": "struct(id bigint, name text, place struct(city text, floor bigint))",
    "lines": "struct(sku text, count bigint, weight double)[]",
    "tags": "text[]",
}
DOCUMENTS = f"read_json('data/nested.jsonl', format = 'newline_delimited', columns = {NESTED})"


def reading(name: str) -> str:
    return f"\n  it: {{type: file, path: 'data/{name}', folder_columns: false}}"


JOBS: dict[str, Maker] = {
    title: beside_duckdb(reading(name), f"FROM {told_csv(name, types)}", typed(types))
    for title, name, types in [
        ("csv-mart", "orders.csv", ORDERS),
        ("quoted-mart", "quoted.csv", ORDERS),
        ("gzip-mart", "orders.csv.gz", ORDERS),
        ("zstd-mart", "orders.csv.zst", ORDERS),
        ("glob-mart", "parts/*/*.csv", ORDERS),
        ("narrow-mart", "narrow.csv", NARROW),
        ("columns-mart", "columns.csv", COLUMNS),
    ]
}

for ending, form in [("jsonl", "newline_delimited"), ("json", "array")]:
    JOBS[f"{ending}-mart"] = beside_duckdb(
        reading(f"orders.{ending}"), f"FROM read_json('data/orders.{ending}', format = '{form}', columns = {ORDERS})"
    )
JOBS["nested-mart"] = beside_duckdb(reading("nested.jsonl"), f"FROM {DOCUMENTS}", typed(NESTED))
JOBS["nested-jsonl"] = beside_duckdb(reading("nested.jsonl"), f"FROM {DOCUMENTS}", typed(NESTED), "jsonl")

for into in ["mart", "csv", "csv.gz", "jsonl", "json"]:
    JOBS[f"parquet-{into}"] = beside_duckdb(reading("orders.parquet"), "FROM 'data/orders.parquet'", into=into)
JOBS["parquets-mart"] = beside_duckdb(
    reading("parts/*/*.parquet"), "FROM read_parquet('data/parts/*/*.parquet', hive_partitioning = false)"
)
for into in ["csv", "parquet", "jsonl"]:
    JOBS[f"csv-{into}"] = beside_duckdb(reading("orders.csv"), f"FROM {told_csv('orders.csv')}", into=into)
