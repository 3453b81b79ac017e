-- duckdb
SELECT brand, sum(amount) FROM 'sales.txt' GROUP BY brand ORDER BY brand

-- chdb
SELECT brand, sum(amount) FROM 'sales.txt' GROUP BY brand ORDER BY brand
SETTINGS format_csv_delimiter = ' ', input_format_csv_allow_whitespace_or_tab_as_delimiter = 1
