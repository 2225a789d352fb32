-- What became of the link in each of my records?
-- Every row of origins, in the order of its file, with the verdict on its IRI. Only tables, JSON records and
-- BibTeX have such rows, and only for the IRIs that were sampled. An IRI with no result yet has no verdict.
SELECT o.*, r.verdict, r.verdict_reason, r.status AS http_status, r.failure AS fetch_failure, r.replacement
FROM origins o LEFT JOIN requests r ON o.seed_set = r.seed_set AND o.iri = r.iri AND r.depth = 0
ORDER BY o.seed_set, o.file, o.row, o.iri
