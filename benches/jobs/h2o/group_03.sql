SELECT id3, sum(v1), avg(v3) FROM 'groups.csv' GROUP BY id3 ORDER BY id3
