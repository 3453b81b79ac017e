WITH late AS (SELECT l_orderkey, l_suppkey FROM 'tpch/lineitem.parquet' WHERE l_receiptdate > l_commitdate),
     shared AS (
         SELECT l_orderkey shared_key FROM 'tpch/lineitem.parquet' GROUP BY 1 HAVING min(l_suppkey) < max(l_suppkey)
     ),
     one_late AS (SELECT l_orderkey late_key FROM late GROUP BY 1 HAVING min(l_suppkey) = max(l_suppkey))
SELECT s_name, count(*)
FROM 'tpch/supplier.parquet'
JOIN late ON s_suppkey = l_suppkey
JOIN 'tpch/orders.parquet' ON l_orderkey = o_orderkey
JOIN 'tpch/nation.parquet' ON s_nationkey = n_nationkey
JOIN shared ON l_orderkey = shared_key
JOIN one_late ON l_orderkey = late_key
WHERE o_orderstatus = 'F' AND n_name = 'SAUDI ARABIA' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 100
