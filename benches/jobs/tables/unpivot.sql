-- duckdb
UNPIVOT (SELECT id1, id4, id5, id6 FROM 'groups.csv') ON id4, id5, id6

-- chdb
SELECT id1, field, value FROM 'groups.csv' ARRAY JOIN ['id4', 'id5', 'id6'] AS field, [id4, id5, id6] AS value
