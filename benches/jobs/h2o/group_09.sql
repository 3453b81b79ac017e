SELECT id2, id4, pow(corr(v1, v2), 2) FROM 'groups.csv' GROUP BY id2, id4 ORDER BY id2, id4
