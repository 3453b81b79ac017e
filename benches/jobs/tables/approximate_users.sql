-- duckdb
SELECT country, approx_count_distinct(user_id) > 100 FROM 'clicks.csv' GROUP BY country ORDER BY country

-- chdb
SELECT country, toBool(uniqHLL12(user_id) > 100) FROM 'clicks.csv' GROUP BY country ORDER BY country
