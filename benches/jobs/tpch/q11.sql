WITH stock AS (
    SELECT ps_partkey, sum(ps_supplycost * ps_availqty) worth
    FROM 'tpch/partsupp.parquet'
    JOIN 'tpch/supplier.parquet' ON ps_suppkey = s_suppkey
    JOIN 'tpch/nation.parquet' ON s_nationkey = n_nationkey
    WHERE n_name = 'GERMANY' GROUP BY 1
)
SELECT ps_partkey, worth FROM (SELECT *, sum(worth) OVER () total FROM stock)
WHERE 10000 * worth > total ORDER BY 2 DESC, 1
