-- duckdb
SELECT format('{:010d} {:,}', click_id, load_ms) FROM 'clicks.csv'
