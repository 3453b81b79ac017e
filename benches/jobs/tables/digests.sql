-- duckdb
SELECT country, min(md5(page)) FROM 'clicks.csv' GROUP BY country ORDER BY country

-- chdb
SELECT country, min(lower(hex(MD5(page)))) FROM 'clicks.csv' GROUP BY country ORDER BY country
