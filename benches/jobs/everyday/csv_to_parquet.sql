-- duckdb
SELECT * FROM 'clicks.csv'

-- chdb
SELECT * REPLACE (toDateTime64(ts, 3) AS ts) FROM 'clicks.csv'
