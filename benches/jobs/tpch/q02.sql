WITH offers AS (
    SELECT *, min(ps_supplycost) OVER (PARTITION BY p_partkey) lowest
    FROM 'tpch/part.parquet'
    JOIN 'tpch/partsupp.parquet' ON p_partkey = ps_partkey
    JOIN 'tpch/supplier.parquet' ON ps_suppkey = s_suppkey
    JOIN 'tpch/nation.parquet' ON s_nationkey = n_nationkey
    JOIN 'tpch/region.parquet' ON n_regionkey = r_regionkey
    WHERE p_size = 15 AND p_type LIKE '%BRASS' AND r_name = 'EUROPE'
)
SELECT s_acctbal, s_name, n_name, p_partkey, p_mfgr, s_address, s_phone, s_comment FROM offers
WHERE ps_supplycost = lowest ORDER BY 1 DESC, 3, 2, 4 LIMIT 100
