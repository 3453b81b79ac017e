SELECT o_orderkey, o_orderdate, o_shippriority, sum(l_extendedprice * (1 - l_discount))
FROM 'tpch/customer.parquet'
JOIN 'tpch/orders.parquet' ON c_custkey = o_custkey
JOIN 'tpch/lineitem.parquet' ON o_orderkey = l_orderkey
WHERE c_mktsegment = 'BUILDING' AND o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-03-15'
GROUP BY 1, 2, 3 ORDER BY 4 DESC, 2, 1 LIMIT 10
