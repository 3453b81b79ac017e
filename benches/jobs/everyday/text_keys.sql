-- duckdb
SELECT upper(country), lower(regexp_extract(page, '^/(\w+)', 1)), count(*)
FROM 'clicks.csv' GROUP BY 1, 2 ORDER BY 1, 2

-- chdb
SELECT upperUTF8(country), lowerUTF8(extract(page, '^/(\\w+)')), count()
FROM 'clicks.csv' GROUP BY 1, 2 ORDER BY 1, 2
