-- duckdb
SELECT name, score FROM 'pairs.txt' ORDER BY name, score DESC

-- chdb
SELECT name, arrayJoin(scores)
FROM (SELECT name, arrayReverseSort(groupArray(score)) scores FROM 'pairs.txt' GROUP BY name ORDER BY name)
SETTINGS format_csv_delimiter = ' ', input_format_csv_allow_whitespace_or_tab_as_delimiter = 1
