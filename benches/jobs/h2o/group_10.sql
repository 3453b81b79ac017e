SELECT id1, id2, id3, id4, id5, id6, sum(v3), count(*) FROM 'groups.csv'
GROUP BY id1, id2, id3, id4, id5, id6 ORDER BY id1, id2, id3, id4, id5, id6
