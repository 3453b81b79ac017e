SELECT * FROM 'tpch/orders.parquet'
