SELECT id1, id2, sum(v1) FROM 'groups.csv' GROUP BY id1, id2 ORDER BY id1, id2
