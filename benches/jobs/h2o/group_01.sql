SELECT id1, sum(v1) FROM 'groups.csv' GROUP BY id1 ORDER BY id1
