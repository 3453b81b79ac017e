-- duckdb
SELECT country, sum(amount) FROM 'orders.csv' JOIN 'customers.csv' USING (customer_id)
WHERE status = 'shipped' GROUP BY country ORDER BY country

-- chdb
SELECT country, sum(amount) FROM 'orders.csv' o JOIN 'customers.csv' c USING (customer_id)
WHERE status = 'shipped' GROUP BY country ORDER BY country
SETTINGS join_algorithm = 'hash'
