WITH links AS MATERIALIZED (SELECT page, target FROM 'links.csv'),
     round0 AS MATERIALIZED (SELECT page, count(*) choices, 1::DOUBLE score FROM links GROUP BY page),
     round1 AS (
         SELECT p.page page, choices, 0.15 + 0.85 * coalesce(received, 0) score FROM round0 p LEFT JOIN (
             SELECT target, sum(score / choices) received FROM links l JOIN round0 r USING (page) GROUP BY target
         ) s ON p.page = target
     ),
     round2 AS (
         SELECT p.page page, choices, 0.15 + 0.85 * coalesce(received, 0) score FROM round0 p LEFT JOIN (
             SELECT target, sum(score / choices) received FROM links l JOIN round1 r USING (page) GROUP BY target
         ) s ON p.page = target
     ),
     round3 AS (
         SELECT p.page page, choices, 0.15 + 0.85 * coalesce(received, 0) score FROM round0 p LEFT JOIN (
             SELECT target, sum(score / choices) received FROM links l JOIN round2 r USING (page) GROUP BY target
         ) s ON p.page = target
     ),
     round4 AS (
         SELECT p.page page, choices, 0.15 + 0.85 * coalesce(received, 0) score FROM round0 p LEFT JOIN (
             SELECT target, sum(score / choices) received FROM links l JOIN round3 r USING (page) GROUP BY target
         ) s ON p.page = target
     ),
     round5 AS (
         SELECT p.page page, choices, 0.15 + 0.85 * coalesce(received, 0) score FROM round0 p LEFT JOIN (
             SELECT target, sum(score / choices) received FROM links l JOIN round4 r USING (page) GROUP BY target
         ) s ON p.page = target
     )
SELECT page, score FROM round5 ORDER BY page
