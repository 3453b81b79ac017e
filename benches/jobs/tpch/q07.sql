SELECT seller.n_name, buyer.n_name, year(l_shipdate), sum(l_extendedprice * (1 - l_discount))
FROM 'tpch/supplier.parquet'
JOIN 'tpch/lineitem.parquet' ON s_suppkey = l_suppkey
JOIN 'tpch/orders.parquet' ON l_orderkey = o_orderkey
JOIN 'tpch/customer.parquet' ON o_custkey = c_custkey
JOIN 'tpch/nation.parquet' seller ON s_nationkey = seller.n_nationkey
JOIN 'tpch/nation.parquet' buyer ON c_nationkey = buyer.n_nationkey
WHERE l_shipdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31'
  AND (seller.n_name = 'FRANCE' AND buyer.n_name = 'GERMANY' OR seller.n_name = 'GERMANY' AND buyer.n_name = 'FRANCE')
GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
