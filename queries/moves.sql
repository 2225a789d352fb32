-- Where do redirects lead?
-- Seed IRIs that were redirected, by how the last URL of the chain differs from the first.
WITH labelled AS (
    SELECT *, CASE WHEN redirects > 0 AND final_url IS NOT NULL THEN concat(
        CASE WHEN final_host IS NULL THEN 'same host' ELSE 'another host' END,
        CASE WHEN iri LIKE 'http:%' AND final_url LIKE 'https:%' THEN ', http to https'
             WHEN iri LIKE 'https:%' AND final_url LIKE 'http:%' THEN ', https to http'
             ELSE ', same scheme' END) END AS move
    FROM requests
    WHERE depth = 0
), counted AS (
    SELECT seed_set, seed_partition, move, count(*) AS n FROM labelled GROUP BY seed_set, seed_partition, move
), totalled AS (
    SELECT *, sum(n) OVER (PARTITION BY seed_set, seed_partition) AS total FROM counted
)
SELECT seed_set, seed_partition, move, n AS count, total, round(n / total * 100, 6) AS percent
FROM totalled
WHERE move IS NOT NULL
ORDER BY seed_set, seed_partition, move
