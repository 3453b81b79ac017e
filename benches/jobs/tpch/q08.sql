WITH sales AS (
    SELECT year(o_orderdate) order_year, seller.n_name origin, l_extendedprice * (1 - l_discount) net
    FROM 'tpch/part.parquet'
    JOIN 'tpch/lineitem.parquet' ON p_partkey = l_partkey
    JOIN 'tpch/supplier.parquet' ON l_suppkey = s_suppkey
    JOIN 'tpch/orders.parquet' ON l_orderkey = o_orderkey
    JOIN 'tpch/customer.parquet' ON o_custkey = c_custkey
    JOIN 'tpch/nation.parquet' buyer ON c_nationkey = buyer.n_nationkey
    JOIN 'tpch/nation.parquet' seller ON s_nationkey = seller.n_nationkey
    JOIN 'tpch/region.parquet' ON buyer.n_regionkey = r_regionkey
    WHERE r_name = 'AMERICA' AND p_type = 'ECONOMY ANODIZED STEEL'
      AND o_orderdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31'
)
SELECT order_year, sum(if(origin = 'BRAZIL', net, 0))::DOUBLE / sum(net)::DOUBLE FROM sales GROUP BY 1 ORDER BY 1
