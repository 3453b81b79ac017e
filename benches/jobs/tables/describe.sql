-- duckdb
SELECT unnest(rows, recursive := true) FROM (SELECT [
    {f: 'order_id', n: count(*) - count(order_id), d: count(DISTINCT order_id), lo: min(order_id)::TEXT, hi: max(order_id)::TEXT},
    {f: 'customer_id', n: count(*) - count(customer_id), d: count(DISTINCT customer_id), lo: min(customer_id)::TEXT, hi: max(customer_id)::TEXT},
    {f: 'date', n: count(*) - count(date), d: count(DISTINCT date), lo: min(date)::TEXT, hi: max(date)::TEXT},
    {f: 'note', n: count(*) - count(note), d: count(DISTINCT note), lo: min(note)::TEXT, hi: max(note)::TEXT},
    {f: 'status', n: count(*) - count(status), d: count(DISTINCT status), lo: min(status)::TEXT, hi: max(status)::TEXT},
    {f: 'amount', n: count(*) - count(amount), d: count(DISTINCT amount), lo: min(amount)::TEXT, hi: max(amount)::TEXT}
] AS rows FROM 'orders.csv')

-- chdb
SELECT untuple(arrayJoin([
    ('order_id', count() - count(order_id), uniqExact(order_id), toString(min(order_id)), toString(max(order_id))),
    ('customer_id', count() - count(customer_id), uniqExact(customer_id), toString(min(customer_id)), toString(max(customer_id))),
    ('date', count() - count(date), uniqExact(date), toString(min(date)), toString(max(date))),
    ('note', count() - count(note), uniqExact(note), toString(min(note)), toString(max(note))),
    ('status', count() - count(status), uniqExact(status), toString(min(status)), toString(max(status))),
    ('amount', count() - count(amount), uniqExact(amount), toString(min(amount)), toString(max(amount)))
])) FROM 'orders.csv'
