-- duckdb
SELECT country, sum((concat('{"page": "a", "ms": ', load_ms, '}') ->> 'ms')::BIGINT) FROM 'clicks.csv' GROUP BY country ORDER BY country

-- chdb
SELECT country, sum(JSONExtractInt(concat('{"page": "a", "ms": ', load_ms, '}'), 'ms'))
FROM 'clicks.csv' GROUP BY country ORDER BY country
