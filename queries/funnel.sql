-- How far do IRIs get, and how much could the crawler's own limits hide?
-- Seed IRIs that reached each step. The upper bound (count_max) adds every IRI that was skipped or failed
-- at robots.txt and, for RDF and CDIRIs, every one whose JSON-LD context could not be had. It does not
-- allow for a timeout that was too short, or for a host that was down only during the crawl.
WITH counted AS (
    SELECT seed_set, seed_partition, sum(total) AS total, sum(skipped) AS skipped, sum(undecided) AS undecided,
        sum(answered) AS answered, sum(ok) AS ok, sum(parsed) AS parsed, sum(cdiri) AS cdiri,
        sum(parsed_max) AS parsed_max, sum(cdiri_max) AS cdiri_max
    FROM hosts
    GROUP BY seed_set, seed_partition
), stepped AS (
    SELECT seed_set, seed_partition, place, step, total, skipped,
        CASE step WHEN 'answered' THEN answered WHEN 'ok' THEN ok WHEN 'parsed' THEN parsed ELSE cdiri END AS n,
        CASE step WHEN 'answered' THEN answered + undecided WHEN 'ok' THEN ok + undecided
            WHEN 'parsed' THEN parsed_max ELSE cdiri_max END AS count_max
    FROM counted CROSS JOIN (VALUES (1, 'answered'), (2, 'ok'), (3, 'parsed'), (4, 'cdiri')) AS steps (place, step)
)
SELECT seed_set, seed_partition, step, n AS count, total, round(n / total * 100, 6) AS percent,
    skipped, round(count_max / total * 100, 6) AS percent_max, count_max
FROM stepped
ORDER BY seed_set, seed_partition, place
