WITH criticised AS (SELECT s_suppkey FROM 'tpch/supplier.parquet' WHERE s_comment LIKE '%Customer%Complaints%')
SELECT p_brand, p_type, p_size, count(DISTINCT ps_suppkey)
FROM 'tpch/partsupp.parquet'
JOIN 'tpch/part.parquet' ON ps_partkey = p_partkey
WHERE p_brand != 'Brand#45' AND p_type NOT LIKE 'MEDIUM POLISHED%' AND p_size IN (3, 9, 14, 19, 23, 36, 45, 49)
  AND ps_suppkey NOT IN (SELECT s_suppkey FROM criticised)
GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3
