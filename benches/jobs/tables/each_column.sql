-- duckdb
SELECT id1, sum(COLUMNS('^v')), max(COLUMNS('^v')) FROM 'groups.csv' GROUP BY id1 ORDER BY id1

-- chdb
SELECT id1, COLUMNS('^v') APPLY sum, COLUMNS('^v') APPLY max FROM 'groups.csv' GROUP BY id1 ORDER BY id1
