-- duckdb
PIVOT (SELECT id3, v1, v2 FROM 'groups.csv') ON v1 USING sum(v2) GROUP BY id3 ORDER BY id3

-- chdb
-- ClickHouse has no pivot, so it is told the columns.
SELECT id3, sumIf(v2, v1 = 1), sumIf(v2, v1 = 2), sumIf(v2, v1 = 3), sumIf(v2, v1 = 4), sumIf(v2, v1 = 5)
FROM 'groups.csv' GROUP BY id3 ORDER BY id3
