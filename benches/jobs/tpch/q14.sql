WITH sales AS (
    SELECT p_type, l_extendedprice * (1 - l_discount) net
    FROM 'tpch/lineitem.parquet'
    JOIN 'tpch/part.parquet' ON l_partkey = p_partkey
    WHERE l_shipdate BETWEEN DATE '1995-09-01' AND DATE '1995-09-30'
)
SELECT 100 * sum(if(p_type LIKE 'PROMO%', net, 0))::DOUBLE / sum(net)::DOUBLE FROM sales
