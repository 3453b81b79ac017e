-- duckdb
SELECT page, median(load_ms) FROM 'clicks.csv' GROUP BY page ORDER BY page

-- chdb
SELECT page, quantileExactInclusive(0.5)(load_ms) FROM 'clicks.csv' GROUP BY page ORDER BY page
