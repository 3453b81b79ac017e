-- duckdb
SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) word FROM 'chinese.txt')
GROUP BY word ORDER BY word

-- chdb
SELECT arrayJoin(splitByChar(' ', line)) word, count() FROM 'chinese.txt' GROUP BY word ORDER BY word
