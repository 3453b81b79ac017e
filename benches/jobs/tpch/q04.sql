SELECT o_orderpriority, count(*) FROM 'tpch/orders.parquet'
WHERE o_orderdate BETWEEN DATE '1993-07-01' AND DATE '1993-09-30'
  AND o_orderkey IN (SELECT l_orderkey FROM 'tpch/lineitem.parquet' WHERE l_commitdate < l_receiptdate)
GROUP BY 1 ORDER BY 1
