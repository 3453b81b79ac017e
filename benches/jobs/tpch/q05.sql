SELECT n_name, sum(l_extendedprice * (1 - l_discount))
FROM 'tpch/customer.parquet'
JOIN 'tpch/orders.parquet' ON c_custkey = o_custkey
JOIN 'tpch/lineitem.parquet' ON o_orderkey = l_orderkey
JOIN 'tpch/supplier.parquet' ON l_suppkey = s_suppkey AND c_nationkey = s_nationkey
JOIN 'tpch/nation.parquet' ON s_nationkey = n_nationkey
JOIN 'tpch/region.parquet' ON n_regionkey = r_regionkey
WHERE r_name = 'ASIA' AND o_orderdate BETWEEN DATE '1994-01-01' AND DATE '1994-12-31'
GROUP BY 1 ORDER BY 2 DESC
