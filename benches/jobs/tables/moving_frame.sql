SELECT click_id, sum(load_ms) OVER recent, max(load_ms) OVER recent FROM 'clicks.csv'
WINDOW recent AS (PARTITION BY country ORDER BY click_id ROWS 19 PRECEDING) ORDER BY click_id
