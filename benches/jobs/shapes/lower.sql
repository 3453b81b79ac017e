-- duckdb
SELECT word, count(*) FROM (SELECT unnest(string_split(lower(line), ' ')) word FROM 'prose.txt')
GROUP BY word ORDER BY word

-- chdb
SELECT arrayJoin(splitByChar(' ', lowerUTF8(line))) word, count() FROM 'prose.txt' GROUP BY word ORDER BY word
