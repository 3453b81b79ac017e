SELECT ts::DATE, hour(ts), count(*), avg(load_ms) FROM 'clicks.csv' GROUP BY 1, 2 ORDER BY 1, 2
