SELECT ts::DATE, count(*), avg(load_ms) FROM 'clicks.xlsx' GROUP BY 1 ORDER BY 1
