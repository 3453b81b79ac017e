-- duckdb
SELECT country, mode(page) FROM 'clicks.csv' GROUP BY country ORDER BY country
