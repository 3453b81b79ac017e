SELECT page, count(*), count(DISTINCT user_id) FROM 'clicks.csv' GROUP BY page ORDER BY page
