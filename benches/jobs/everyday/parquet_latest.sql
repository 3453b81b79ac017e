-- duckdb
SELECT user_id, max(ts)::TIMESTAMP FROM 'clicks.parquet' GROUP BY user_id ORDER BY user_id

-- chdb
SELECT user_id, max(ts) FROM 'clicks.parquet' GROUP BY user_id ORDER BY user_id
