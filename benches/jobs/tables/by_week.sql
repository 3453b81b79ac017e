-- duckdb
SELECT date_trunc('week', ts::TIMESTAMP + INTERVAL 1 MONTH)::DATE, count(*) FROM 'clicks.csv' GROUP BY 1 ORDER BY 1

-- chdb
SELECT toMonday(addMonths(ts, 1)), count(*) FROM 'clicks.csv' GROUP BY 1 ORDER BY 1
