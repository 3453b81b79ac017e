-- duckdb
SELECT id6, unnest(best) FROM (SELECT id6, max(v3, 2) best FROM 'groups.csv' GROUP BY id6 ORDER BY id6)

-- chdb
SELECT id6, -arrayJoin(best)
FROM (SELECT id6, groupArraySorted(2)(-v3) best FROM 'groups.csv' GROUP BY id6 ORDER BY id6)
