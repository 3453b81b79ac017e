SELECT click_id, sum(load_ms) OVER (PARTITION BY user_id ORDER BY click_id ROWS UNBOUNDED PRECEDING)
FROM 'clicks.csv' ORDER BY click_id
