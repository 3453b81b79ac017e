SELECT id3, max(v1) - min(v2) FROM 'groups.csv' GROUP BY id3 ORDER BY id3
