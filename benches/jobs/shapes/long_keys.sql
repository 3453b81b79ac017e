SELECT line, count(*) FROM 'urls.txt' GROUP BY line ORDER BY line
