SELECT l_shipmode, countIf(o_orderpriority IN ('1-URGENT', '2-HIGH')),
       countIf(o_orderpriority NOT IN ('1-URGENT', '2-HIGH'))
FROM 'tpch/orders.parquet'
JOIN 'tpch/lineitem.parquet' ON o_orderkey = l_orderkey
WHERE l_shipmode IN ('MAIL', 'SHIP') AND l_shipdate < l_commitdate AND l_commitdate < l_receiptdate
  AND l_receiptdate BETWEEN DATE '1994-01-01' AND DATE '1994-12-31'
GROUP BY 1 ORDER BY 1
