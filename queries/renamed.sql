-- Which IRIs have moved for good?
-- IRIs whose verdict is moved: permanent redirects lead to a working replacement. These are the links that
-- a publisher can rewrite. The CDIRI is the name that the document there uses, if it has RDF.
SELECT DISTINCT iri, replacement, cdiri, cdiri_rule
FROM requests
WHERE verdict = 'moved'
ORDER BY iri
