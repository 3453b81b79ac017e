WITH sales AS (
    SELECT l_partkey, l_suppkey, sum(l_quantity) sold FROM 'tpch/lineitem.parquet'
    WHERE l_shipdate BETWEEN DATE '1994-01-01' AND DATE '1994-12-31'
      AND l_partkey IN (SELECT p_partkey FROM 'tpch/part.parquet' WHERE p_name LIKE 'forest%')
    GROUP BY 1, 2
), overstocked AS (
    SELECT ps_suppkey FROM 'tpch/partsupp.parquet'
    JOIN sales ON ps_partkey = l_partkey AND ps_suppkey = l_suppkey WHERE 2 * ps_availqty > sold
)
SELECT s_name, s_address
FROM 'tpch/supplier.parquet'
JOIN 'tpch/nation.parquet' ON s_nationkey = n_nationkey
WHERE s_suppkey IN (SELECT ps_suppkey FROM overstocked) AND n_name = 'CANADA' ORDER BY 1
