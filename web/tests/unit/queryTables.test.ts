import { expect, test } from "vitest";
import { renameTable } from "../../src/flow/queryTables";

// In each query, @ is the table that is renamed, and `orders` is something else.
test.each([
  "select * from @",
  "FROM @ SELECT id",
  "select @.id, @.* from @ where @.id > 1",
  "select orders, sum(orders) as orders from @ group by id, orders order by id, orders",
  "select 'from orders', $orders, $$from orders$$, e'\\' from orders' /* from orders */ from @ -- join orders",
  "select * from a, @ join b on a.x = b.orders, @ as o left join @ p using (id, orders)",
  "select extract(year from orders), trim('x' from orders), x is distinct from orders from @",
  "select (select max(id) from @), [1, orders] from (select id, orders from @) t, (@ cross join b)",
  "select o.orders.id, orders.field from @ o",
  "select * from range(1, orders) r, @, unnest([1], orders)",
  "with @ as (select id, orders from @), b as (from @) select @.id from @, b",
  "select @.id from (from @) as @",
  "select 1 from a union all select id, orders from @",
  "pivot @ on id, orders using sum(x)",
  "select * from @ pivot (sum(orders) for x in (1, 2))",
  "select * from orders_2, @",
])("%s", (query) => {
  expect(renameTable(query.replaceAll("@", "orders"), "orders", "sales")).toBe(query.replaceAll("@", "sales"));
});

test.each([
  ['select "Old one".id from "old ONE"', "Old one", "fresh", "select fresh.id from fresh"],
  ["from ORDERS", "orders", 'a "b"', 'from "a ""b"""'],
  ["from orders", "orders", "union", 'from "union"'],
  ["select 订单.号 from 订单", "订单", "a", "select a.号 from a"],
  ["with b as (from a) select b.x, a.x from b, a", "a", "b", "with b_2 as (from b) select b_2.x, b.x from b_2, b"],
])("%s, with %s renamed to %s", (query, from, to, expected) => {
  expect(renameTable(query, from, to)).toBe(expected);
});
