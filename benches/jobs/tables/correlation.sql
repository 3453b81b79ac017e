SELECT country, corr(click_id, load_ms) FROM 'clicks.csv' GROUP BY country ORDER BY country
