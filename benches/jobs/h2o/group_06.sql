-- duckdb
SELECT id4, id5, median(v3), stddev_samp(v3) FROM 'groups.csv' GROUP BY id4, id5 ORDER BY id4, id5

-- chdb
SELECT id4, id5, quantileExactInclusive(0.5)(v3), stddevSamp(v3)
FROM 'groups.csv' GROUP BY id4, id5 ORDER BY id4, id5
