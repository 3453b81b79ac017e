WITH ordinary AS (SELECT * FROM 'tpch/orders.parquet' WHERE o_comment NOT LIKE '%special%requests%'),
     customers AS (
         SELECT count(o_orderkey) placed FROM 'tpch/customer.parquet'
         LEFT JOIN ordinary ON c_custkey = o_custkey GROUP BY c_custkey
     )
SELECT placed, count(*) FROM customers GROUP BY 1 ORDER BY 2 DESC, 1 DESC
