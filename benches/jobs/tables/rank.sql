SELECT click_id, rank() OVER slowest, dense_rank() OVER slowest FROM 'clicks.csv'
WINDOW slowest AS (PARTITION BY country ORDER BY load_ms DESC) ORDER BY load_ms DESC, click_id
