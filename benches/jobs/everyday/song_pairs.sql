-- duckdb
WITH lists AS (SELECT string_split(line, ' ') songs FROM 'playlists.txt'),
     firsts AS (SELECT songs, unnest(range(1, len(songs))) place FROM lists)
SELECT a, b, count(*) FROM (SELECT songs[place] a, unnest(songs[place + 1:]) b FROM firsts)
GROUP BY a, b ORDER BY a, b

-- chdb
WITH splitByChar(' ', line) AS songs
SELECT a, arrayJoin(later) b, count() FROM 'playlists.txt'
ARRAY JOIN songs AS a, arrayMap(place -> arraySlice(songs, place + 1), arrayEnumerate(songs)) AS later
GROUP BY a, b ORDER BY a, b
