-- duckdb
SELECT country, count(*), sum(item.quantity * item.price)
FROM (SELECT customer.country country, unnest(items) item FROM 'baskets.jsonl') GROUP BY country ORDER BY country

-- chdb
SELECT customer.country country, count(), sum(item.quantity * item.price)
FROM 'baskets.jsonl' ARRAY JOIN items AS item GROUP BY country ORDER BY country
