-- Which answers are not what they seem?
-- Seed IRIs whose verdict is soft_404, parked or blocked, by the evidence for it. A soft 404 is a 2xx for
-- a page that is not there. The tables of statuses and of Linked Data count these answers by their status.
WITH counted AS (
    SELECT seed_set, seed_partition, verdict, verdict_reason, count(*) AS n
    FROM requests
    WHERE depth = 0
    GROUP BY seed_set, seed_partition, verdict, verdict_reason
), totalled AS (
    SELECT *, sum(n) OVER (PARTITION BY seed_set, seed_partition) AS total FROM counted
)
SELECT seed_set, seed_partition, verdict, verdict_reason, n AS count, total, round(n / total * 100, 6) AS percent
FROM totalled
WHERE verdict IN ('soft_404', 'parked', 'blocked')
ORDER BY seed_set, seed_partition, verdict, verdict_reason NULLS LAST
