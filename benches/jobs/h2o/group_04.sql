SELECT id4, avg(v1), avg(v2), avg(v3) FROM 'groups.csv' GROUP BY id4 ORDER BY id4
