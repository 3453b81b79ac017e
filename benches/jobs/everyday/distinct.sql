SELECT country, page FROM 'clicks.csv' GROUP BY country, page ORDER BY country, page
