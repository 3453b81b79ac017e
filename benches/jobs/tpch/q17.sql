WITH items AS (
    SELECT l_extendedprice, l_quantity, avg(l_quantity) OVER (PARTITION BY l_partkey) usual
    FROM 'tpch/lineitem.parquet'
    JOIN 'tpch/part.parquet' ON l_partkey = p_partkey
    WHERE p_brand = 'Brand#23' AND p_container = 'MED BOX'
)
SELECT sum(l_extendedprice)::DOUBLE / 7 FROM items WHERE l_quantity < usual / 5
