SELECT l_linenumber, l_partkey, l_extendedprice, l_shipdate, l_comment FROM 'tpch/lineitem.parquet'
WHERE l_orderkey = 3000001
