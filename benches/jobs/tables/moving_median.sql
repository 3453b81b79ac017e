SELECT click_id, floor(median(load_ms) OVER (ORDER BY click_id ROWS 1000 PRECEDING))::BIGINT
FROM 'clicks.csv' ORDER BY click_id
