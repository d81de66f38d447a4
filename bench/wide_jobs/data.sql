-- The wide benchmark's input, in four shapes: orders with awkward text, nested documents, a few numbers, and many columns.
-- Every value follows from the row's number. The variable `row_count` is set first.
SET TimeZone = 'UTC';
CREATE MACRO draw(n, stream, choices) AS (hash(n, stream) % choices)::BIGINT;
CREATE MACRO one_of(n, stream, words) AS words[1 + draw(n, stream, len(words))];

CREATE TABLE orders AS SELECT
  1 + n AS id,
  md5(n::TEXT)::UUID::TEXT AS code,
  1 + draw(n, 1, 50000) AS customer_id,
  one_of(n, 2, ['Ada', 'Émile', '王芳', 'O''Neil', '李雷', 'Zoë', 'Søren']) || ' ' || draw(n, 3, 9000) AS name,
  one_of(n, 4, ['new', 'paid', 'packed', 'shipped', 'returned']) AS status,
  CASE draw(n, 5, 10)
    WHEN 0 THEN NULL
    WHEN 1 THEN 'Leave at the "back" door, bay ' || draw(n, 6, 500)
    WHEN 2 THEN 'First line' || chr(10) || 'second line, item ' || draw(n, 6, 100000)
    WHEN 3 THEN '请在工作日送达，联系电话 ' || draw(n, 6, 100000000)
    ELSE 'Red, green, or ' || md5((-n)::TEXT)[:4 + draw(n, 6, 28)]
  END AS note,
  1 + draw(n, 7, 40) AS quantity,
  ((100 + draw(n, 8, 500000)) * 0.01)::DECIMAL(12, 2) AS price,
  (1 + draw(n, 9, 1000000007)) / 7919.0::DOUBLE AS weight,
  make_date(2022, 1, 1) + draw(n, 10, 1096)::INTEGER AS day,
  make_timestamp(1700000000000000 + draw(n, 11, 50000000000) * 1000)::TIMESTAMPTZ AS placed,
  draw(n, 12, 3) > 0 AS is_gift
FROM range(getvariable('row_count')) AS numbers(n);

COPY orders TO 'orders.csv';
COPY orders TO 'quoted.csv' (FORCE_QUOTE *);
COPY orders TO 'orders.csv.gz';
COPY orders TO 'orders.csv.zst';
COPY orders TO 'orders.parquet';
COPY orders TO 'orders.jsonl' (FORMAT json);
COPY orders TO 'orders.json' (FORMAT json, ARRAY true);
COPY (SELECT *, id % 100 AS part FROM orders) TO 'parts' (FORMAT csv, PARTITION_BY part);
COPY (SELECT *, id % 100 AS part FROM orders) TO 'parts' (FORMAT parquet, PARTITION_BY part, APPEND);
-- One in a hundred orders has changed, and a tenth as many are new.
COPY (
  SELECT * REPLACE (id + if(id % 1000 = 0, getvariable('row_count'), 0) AS id, 'changed' AS status) FROM orders WHERE id % 100 = 0
) TO 'changes.csv';

COPY (
  SELECT id, code, {'id': customer_id, 'name': name, 'place': {'city': 'City ' || customer_id % 300, 'floor': quantity}} AS customer,
    [{'sku': 'S' || draw(id, k, 5000), 'count': 1 + draw(id, 20 + k, 9), 'weight': weight / k} FOR k IN range(1, 2 + id % 4)] AS lines,
    [status, 'web'] AS tags
  FROM orders
) TO 'nested.jsonl' (FORMAT json);

COPY (
  SELECT n AS id, draw(n, 1, 1000) AS sensor, (1 + draw(n, 2, 1000003)) / 977.0::DOUBLE AS reading
  FROM range(4 * getvariable('row_count')) AS numbers(n)
) TO 'narrow.csv';

COPY (
  PIVOT (
    SELECT n AS id, 'c' || (100 + k) AS name, draw(n, k, 100000) AS number
    FROM range(getvariable('row_count') // 20) AS numbers(n), range(100) AS places(k)
  ) ON name USING any_value(number) AS number, any_value('v' || number % 997) AS word ORDER BY id
) TO 'columns.csv';

COPY (
  SELECT 1 + n AS customer_id, 'City ' || n % 300 AS city, one_of(n, 1, ['north', 'south', 'east', 'west']) AS region
  FROM range(50000) AS numbers(n) WHERE customer_id IN (SELECT customer_id FROM orders)
) TO 'customers.csv';

COPY (SELECT day, year(day) AS year FROM (SELECT make_date(2022, 1, 1) + n::INTEGER AS day FROM range(1096) AS numbers(n))) TO 'date.csv';
