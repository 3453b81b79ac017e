-- duckdb
SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) word FROM 'words.txt')
GROUP BY word ORDER BY word

-- chdb
SELECT arrayJoin(splitByChar(' ', line)) word, count() FROM 'words.txt' GROUP BY word ORDER BY word
