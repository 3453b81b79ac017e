WITH chosen AS (
    SELECT c_custkey, c_acctbal, left(c_phone, 2) code FROM 'tpch/customer.parquet'
    WHERE code IN ('13', '17', '18', '23', '29', '30', '31')
)
SELECT code, count(*), sum(c_acctbal) FROM chosen
ANTI JOIN 'tpch/orders.parquet' ON c_custkey = o_custkey
WHERE c_acctbal > (SELECT avg(c_acctbal) FROM chosen WHERE c_acctbal > 0) GROUP BY 1 ORDER BY 1
