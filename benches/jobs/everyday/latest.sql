SELECT user_id, max(ts) FROM 'clicks.csv' GROUP BY user_id ORDER BY user_id
