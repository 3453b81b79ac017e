SELECT id1, id4, count(*), sum(v1), avg(v3) FROM 'groups.parquet' GROUP BY id1, id4 ORDER BY id1, id4
