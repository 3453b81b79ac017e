-- duckdb
SELECT user_id, unnest(best)
FROM (SELECT user_id, max(load_ms, 3) best FROM 'clicks.csv' GROUP BY user_id ORDER BY user_id)

-- chdb
SELECT user_id, -arrayJoin(best)
FROM (SELECT user_id, groupArraySorted(3)(-load_ms) best FROM 'clicks.csv' GROUP BY user_id ORDER BY user_id)
