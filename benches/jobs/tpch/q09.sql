SELECT n_name, year(o_orderdate), sum(l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity)
FROM 'tpch/part.parquet'
JOIN 'tpch/lineitem.parquet' ON p_partkey = l_partkey
JOIN 'tpch/supplier.parquet' ON l_suppkey = s_suppkey
JOIN 'tpch/partsupp.parquet' ON l_suppkey = ps_suppkey AND l_partkey = ps_partkey
JOIN 'tpch/orders.parquet' ON l_orderkey = o_orderkey
JOIN 'tpch/nation.parquet' ON s_nationkey = n_nationkey
WHERE p_name LIKE '%green%' GROUP BY 1, 2 ORDER BY 1, 2 DESC
