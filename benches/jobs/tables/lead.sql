SELECT click_id, lead(click_id, 1, 0) OVER (PARTITION BY user_id ORDER BY click_id)
FROM 'clicks.csv' ORDER BY click_id
