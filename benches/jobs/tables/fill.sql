-- duckdb
SELECT click_id, coalesce(last_value(CASE WHEN load_ms > 500 THEN load_ms END IGNORE NULLS)
    OVER (PARTITION BY user_id ORDER BY click_id ROWS UNBOUNDED PRECEDING), 0)
FROM 'clicks.csv' ORDER BY click_id

-- chdb
SELECT click_id, coalesce(anyLast(if(load_ms > 500, load_ms, NULL))
    OVER (PARTITION BY user_id ORDER BY click_id ROWS UNBOUNDED PRECEDING), 0)
FROM 'clicks.csv' ORDER BY click_id
