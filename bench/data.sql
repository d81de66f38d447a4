-- The benchmark's input: a table of sales lines, with the customers and days that they refer to.
-- Every value follows from the row's number, so each run makes the same files. The variable `row_count` is set first.
CREATE MACRO draw(n, stream, choices) AS (hash(n * 16 + stream) % choices)::INTEGER;
CREATE MACRO money(n, stream) AS ((100 + draw(n, stream, 9000000)) * 0.01)::DECIMAL(12, 2);
CREATE MACRO one_of(n, stream, words) AS words[1 + draw(n, stream, len(words))];

COPY (
  SELECT
    n AS lo_id,
    purchase AS lo_orderkey,
    n - 4 * purchase + 4 AS lo_linenumber,
    1 + draw(purchase, 0, 30000) AS lo_custkey,
    1 + draw(n, 1, 200000) AS lo_partkey,
    make_date(2018, 1, 1) + draw(purchase, 2, 2557) AS lo_orderdate,
    one_of(purchase, 3, ['immediate', 'next day', 'this week', 'when convenient', 'held']) AS lo_priority,
    1 + draw(n, 4, 50) AS lo_quantity,
    money(n, 5) AS lo_price,
    draw(n, 6, 11) AS lo_discount,
    money(n, 7) AS lo_revenue,
    one_of(n, 8, ['van', 'barge', 'post', 'train', 'plane', 'bike', 'pick-up']) AS lo_shipmode,
    if(draw(n, 9, 10) = 0, NULL, 'see ' || md5(n::TEXT)[:8 + draw(n, 10, 24)]) AS lo_comment,
    make_timestamp(1735689600000000 + n * 1000003) AS lo_updated
  FROM (SELECT n, (n + 3) // 4 AS purchase FROM generate_series(1, getvariable('row_count')) AS numbers(n))
) TO 'lineorder.csv';

COPY (
  SELECT n AS c_custkey, 'Customer no. ' || n AS c_name, 'Country ' || country AS c_nation, 'Region ' || country % 5 AS c_region
  FROM (SELECT n, draw(n, 0, 25) AS country FROM generate_series(1, 30000) AS numbers(n))
) TO 'customer.csv';

COPY (
  SELECT day AS d_date, year(day) AS d_year, month(day) AS d_month, dayname(day) AS d_weekday
  FROM (SELECT make_date(2018, 1, 1) + n::INTEGER AS day FROM range(2557) AS numbers(n))
) TO 'date.csv';
