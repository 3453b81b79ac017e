WITH revenues AS (
    SELECT l_suppkey, sum(l_extendedprice * (1 - l_discount)) revenue FROM 'tpch/lineitem.parquet'
    WHERE l_shipdate BETWEEN DATE '1996-01-01' AND DATE '1996-03-31' GROUP BY 1
)
SELECT s_suppkey, s_name, s_address, s_phone, revenue
FROM 'tpch/supplier.parquet'
JOIN (SELECT *, max(revenue) OVER () highest FROM revenues) ON s_suppkey = l_suppkey
WHERE revenue = highest ORDER BY 1
