-- One row per Gowalla spot, whose categories are a Python literal: [{'url': '…', 'name': 'Craftsman'}].
SELECT * REPLACE (
    to_json(list_transform(
        regexp_extract_all(category, $$'name': u?(".*?"|'.*?')\s*[,}]$$, 1),
        lambda quoted: replace(quoted[2:-2], $$\'$$, $$'$$)
    ))::VARCHAR AS category
)
FROM fields
