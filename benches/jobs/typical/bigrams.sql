-- duckdb
WITH lines AS (SELECT string_split(line, ' ') words FROM 'words.txt')
SELECT a || ' ' || b bigram, count(*) FROM (SELECT unnest(words[:-2]) a, unnest(words[2:]) b FROM lines)
GROUP BY a, b ORDER BY bigram

-- chdb
WITH splitByChar(' ', line) AS words
SELECT arrayJoin(arrayMap((a, b) -> concat(a, ' ', b), arrayPopBack(words), arrayPopFront(words))) bigram, count()
FROM 'words.txt' GROUP BY bigram ORDER BY bigram
