SELECT click_id, page, load_ms
FROM (SELECT click_id, page, load_ms, avg(load_ms) OVER (PARTITION BY page) usual FROM 'clicks.csv')
WHERE load_ms > 5 * usual ORDER BY click_id
