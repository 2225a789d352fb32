-- Which large hosts did robots.txt hide?
-- The 20 hosts with the most IRIs behind robots.txt: it forbade them, asked for too long a delay, or could
-- not be fetched. The share of a host's seeds that were hidden is applied to its IRIs before sampling.
SELECT seed_set, host, iri_count, total, robots_hidden,
    CAST(round(iri_count * (robots_hidden / total), 0) AS BIGINT) AS hidden_iris
FROM hosts
WHERE robots_hidden > 0
ORDER BY hidden_iris DESC, host, seed_set
LIMIT 20
