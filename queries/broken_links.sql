-- Which links should a maintainer mend?
-- Each rotten or moved IRI once, with the evidence. A moved one has its replacement. After `archive rescue`,
-- a rotten one has the URL of an archived copy that is a 200, if there is one.
WITH links AS (
    SELECT DISTINCT iri, verdict, verdict_reason, status, failure, replacement
    FROM requests
    WHERE verdict IN ('moved', 'soft_404', 'parked', 'gone', 'broken')
), copies AS (
    SELECT iri, max(memento_url) AS memento_url FROM mementos WHERE result = 'rescued' GROUP BY iri
)
SELECT l.iri, l.verdict, l.verdict_reason, l.status, l.failure, l.replacement, c.memento_url
FROM links l LEFT JOIN copies c ON l.iri = c.iri
ORDER BY l.iri
