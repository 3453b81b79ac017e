SELECT sum(l_extendedprice * l_discount) FROM 'tpch/lineitem.parquet'
WHERE l_shipdate BETWEEN DATE '1994-01-01' AND DATE '1994-12-31'
  AND l_discount BETWEEN '0.05'::DECIMAL(15, 2) AND '0.07'::DECIMAL(15, 2) AND l_quantity < 24
