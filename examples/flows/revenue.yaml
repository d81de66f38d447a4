# Revenue by region, from two CSV files into the mart.
version: 1
params: {since: 2026-01-01}
nodes:
  orders: {type: file, path: files/orders.csv}
  customers: {type: file, path: files/customers.csv}
  sold:
    type: select
    input: orders
    columns: [customer_id, {expr: quantity * price, as: amount}]
    where: status = 'shipped' and ordered >= $since
  located: {type: join, left: sold, right: customers, how: left, keys: [customer_id]}
  totals:
    type: aggregate
    input: located
    group_by: [region]
    aggregates:
      - {fn: count, as: orders}
      - {fn: sum, column: amount, as: revenue}
  out: {type: write, input: totals, table: revenue, existing: truncate}
