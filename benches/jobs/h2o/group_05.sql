SELECT id6, sum(v1), sum(v2), sum(v3) FROM 'groups.csv' GROUP BY id6 ORDER BY id6
