SELECT c_custkey, c_name, c_acctbal, c_phone, n_name, c_address, c_comment,
       sum(l_extendedprice * (1 - l_discount)) lost
FROM 'tpch/customer.parquet'
JOIN 'tpch/orders.parquet' ON c_custkey = o_custkey
JOIN 'tpch/lineitem.parquet' ON o_orderkey = l_orderkey
JOIN 'tpch/nation.parquet' ON c_nationkey = n_nationkey
WHERE o_orderdate BETWEEN DATE '1993-10-01' AND DATE '1993-12-31' AND l_returnflag = 'R'
GROUP BY ALL ORDER BY lost DESC, c_custkey LIMIT 20
