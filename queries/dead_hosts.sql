-- Which large hosts are dead, and why?
-- The 100 largest hosts on which some seed IRI is rotten, and all others were skipped when the crawler
-- gave the host up. The verdict and the cause (a failure, the verdict's reason or a status) are those of
-- most of its rotten IRIs.
WITH counted AS (
    SELECT seed_set, host, verdict IN ('soft_404', 'parked', 'gone', 'broken') AS is_rotten, verdict,
        CASE WHEN failure IS NOT NULL THEN failure
            WHEN status >= 300 AND verdict IN ('gone', 'broken') THEN concat('status ', CAST(status AS STRING))
            ELSE verdict_reason END AS cause,
        count(*) AS n
    FROM requests
    WHERE depth = 0
    GROUP BY 1, 2, 3, 4, 5
), dead AS (
    SELECT seed_set, host, sum(n) AS total, sum(CASE WHEN is_rotten THEN 0 ELSE n END) AS skipped
    FROM counted
    GROUP BY seed_set, host
    HAVING count(*) FILTER (WHERE is_rotten) > 0
        AND count(*) FILTER (WHERE is_rotten OR cause IN ('too_many_failures', 'domain_too_slow')) = count(*)
), largest AS (
    SELECT h.seed_set, h.host, d.iri_count, h.total, h.skipped
    FROM dead h JOIN domains d ON h.seed_set = d.seed_set AND h.host = d.host
    ORDER BY d.iri_count DESC, h.host, h.seed_set
    LIMIT 100
), ranked AS (
    SELECT l.seed_set, l.host, l.iri_count, l.total, l.skipped, c.verdict, c.cause,
        row_number() OVER (PARTITION BY l.seed_set, l.host ORDER BY c.n DESC, c.verdict, c.cause NULLS LAST) AS place
    FROM largest l JOIN counted c ON l.seed_set = c.seed_set AND l.host = c.host
    WHERE c.is_rotten
)
SELECT seed_set, host, iri_count, total, skipped, verdict, cause
FROM ranked
WHERE place = 1
ORDER BY iri_count DESC, host, seed_set
