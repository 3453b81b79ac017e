-- duckdb
SELECT word, count(*) FROM (SELECT unnest(string_split_regex(line, '[ ,.;!?]+')) word FROM 'prose.txt')
WHERE word != '' GROUP BY word ORDER BY word

-- chdb
SELECT arrayJoin(extractAll(line, '[^ ,.;!?]+')) word, count() FROM 'prose.txt' GROUP BY word ORDER BY word
