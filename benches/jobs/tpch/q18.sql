WITH large AS (
    SELECT l_orderkey, sum(l_quantity) units FROM 'tpch/lineitem.parquet' GROUP BY 1 HAVING units > 300
)
SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, units
FROM 'tpch/customer.parquet'
JOIN 'tpch/orders.parquet' ON c_custkey = o_custkey
JOIN large ON o_orderkey = l_orderkey
ORDER BY o_totalprice DESC, o_orderdate LIMIT 100
